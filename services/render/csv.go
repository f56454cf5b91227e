package render

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
)

// Some spreadsheets split at semicolons and tabs too.
var needsQuotes = [256]bool{',': true, ';': true, '"': true, '\t': true, '\r': true, '\n': true}

// csvPrinter quotes cells itself, because encoding/csv cannot tell NULL from the empty string.
type csvPrinter struct {
	out      *bufio.Writer
	columns  []Column
	terminal bool
	started  bool
	scratch  []byte
}

func (p *csvPrinter) row(cells [][]byte) {
	p.start()
	line := p.out.AvailableBuffer()
	for i, cell := range cells {
		switch class := p.columns[i].Class; {
		case cell == nil && len(cells) == 1:
			line = append(line, `""`...) // readers pass over an empty line
		case cell == nil:
		case class == Binary:
			line = appendHex(line, cell)
		default:
			line = p.appendCell(line, cell, class)
		}
		line = append(line, ',')
	}
	p.endLine(line)
}

func (p *csvPrinter) flush(last bool) {
	if last {
		p.start()
	}
}

func (p *csvPrinter) start() {
	if p.started {
		return
	}
	p.started = true
	line := p.out.AvailableBuffer()
	for _, column := range p.columns {
		line = append(p.appendCell(line, []byte(column.Name), Text), ',')
	}
	p.endLine(line)
}

// endLine takes a line with a comma after every cell.
func (p *csvPrinter) endLine(line []byte) {
	if len(line) > 0 {
		line[len(line)-1] = '\n'
		_, _ = p.out.Write(line)
	}
}

func (p *csvPrinter) appendCell(dst, cell []byte, class Class) []byte {
	text, keep := p.scratch[:0], "\t\r\n"
	if p.terminal {
		keep = ""
	}
	if class != Number && isFormula(cell) {
		text = append(text, '\'')
	}
	text = appendPrintable(text, cell, keep)
	p.scratch = text
	if len(text) > 0 && !slices.ContainsFunc(text, func(b byte) bool { return needsQuotes[b] }) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, b := range text {
		if dst = append(dst, b); b == '"' {
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}

// isFormula reports whether a spreadsheet would run the cell.
func isFormula(cell []byte) bool {
	cell = bytes.TrimSpace(cell)
	return len(cell) > 1 && strings.IndexByte("=+-@", cell[0]) >= 0 && !isNumber(cell)
}
