package render

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
)

const (
	// A batch of rows is held back to measure the columns. Later batches can only widen them.
	batchRows  = 1000
	batchBytes = 1 << 20

	maxColumnWidth = 80 // a longer cell sticks out, and the others are not padded to match
	maxBlobShown   = 24
	columnGap      = "  "
)

type tablePrinter struct {
	out     *bufio.Writer
	columns []Column
	widths  []int
	started bool

	text  []byte // of the held cells, end to end
	cells []heldCell
}

type heldCell struct{ start, end, width int }

func newTablePrinter(out *bufio.Writer, columns []Column) *tablePrinter {
	p := &tablePrinter{out: out, columns: columns, widths: make([]int, len(columns))}
	for i, column := range columns {
		p.hold(i, appendPrintable(p.text, []byte(column.Name), ""))
	}
	return p
}

func (p *tablePrinter) row(cells [][]byte) {
	for i, cell := range cells {
		switch {
		case cell == nil:
			p.hold(i, append(p.text, "NULL"...))
		case p.columns[i].Class != Binary:
			p.hold(i, appendPrintable(p.text, cell, ""))
		case len(cell) <= maxBlobShown:
			p.hold(i, appendHex(p.text, cell))
		default:
			p.hold(i, fmt.Appendf(appendHex(p.text, cell[:maxBlobShown]), "... (%d bytes)", len(cell)))
		}
	}
	if len(p.cells) >= batchRows*len(p.columns) || len(p.text) >= batchBytes {
		p.flush(false)
	}
}

// hold takes p.text with one more cell appended.
func (p *tablePrinter) hold(column int, text []byte) {
	cell := heldCell{start: len(p.text), end: len(text), width: displayWidth(text[len(p.text):])}
	p.text, p.cells = text, append(p.cells, cell)
	p.widths[column] = max(p.widths[column], min(cell.width, maxColumnWidth))
}

func (p *tablePrinter) flush(last bool) {
	count := len(p.columns)
	if onlyHeader := !p.started && len(p.cells) == count; onlyHeader && !last {
		return
	}
	for cells := p.cells; len(cells) > 0; cells = cells[count:] {
		p.printLine(cells[:count])
		if !p.started {
			p.printRule()
			p.started = true
		}
	}
	p.text, p.cells = p.text[:0], p.cells[:0]
}

func (p *tablePrinter) printLine(cells []heldCell) {
	line := p.out.AvailableBuffer()
	for i, cell := range cells {
		text, padding := p.text[cell.start:cell.end], p.widths[i]-cell.width
		if p.columns[i].Class == Number {
			line = append(appendSpaces(line, padding), text...)
		} else {
			line = appendSpaces(append(line, text...), padding)
		}
		line = append(line, columnGap...)
	}
	_, _ = p.out.Write(append(bytes.TrimRight(line, " "), '\n'))
}

func (p *tablePrinter) printRule() {
	dashes := make([]string, len(p.widths))
	for i, width := range p.widths {
		dashes[i] = strings.Repeat("-", width)
	}
	_, _ = p.out.WriteString(strings.Join(dashes, columnGap) + "\n")
}

func appendSpaces(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, ' ')
	}
	return dst
}
