package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
)

type jsonPrinter struct {
	out     *bufio.Writer
	columns []Column
	keys    [][]byte
	compact bytes.Buffer
}

func newJSONPrinter(out *bufio.Writer, columns []Column) *jsonPrinter {
	p := &jsonPrinter{out: out, columns: columns}
	// A join can give two columns one name, and parsers would keep only the last.
	declared, used := map[string]bool{}, map[string]bool{}
	for _, column := range columns {
		declared[column.Name] = true
	}
	for _, column := range columns {
		name := column.Name
		for n := 2; used[name] || name != column.Name && declared[name]; n++ {
			name = fmt.Sprintf("%s_%d", column.Name, n)
		}
		used[name] = true
		p.keys = append(p.keys, append(cdr.AppendJSONString(nil, name), ':'))
	}
	return p
}

func (p *jsonPrinter) row(cells [][]byte) {
	line := append(p.out.AvailableBuffer(), '{')
	for i, cell := range cells {
		if i > 0 {
			line = append(line, ',')
		}
		line = p.appendCell(append(line, p.keys[i]...), cell, p.columns[i].Class)
	}
	_, _ = p.out.Write(append(line, "}\n"...))
}

func (p *jsonPrinter) flush(bool) {}

// appendCell falls back on a string for a cell that is not what its class says, such as NaN.
func (p *jsonPrinter) appendCell(dst, cell []byte, class Class) []byte {
	switch {
	case cell == nil:
		return append(dst, "null"...)
	case class == Binary:
		return append(appendHex(append(dst, '"'), cell), '"')
	case class == Number && isNumber(cell):
		return append(dst, cell...)
	case class == Boolean:
		if value, err := strconv.ParseBool(string(cell)); err == nil {
			return strconv.AppendBool(dst, value)
		}
	case class == JSON:
		if p.compact.Reset(); json.Compact(&p.compact, cell) == nil {
			return appendWithoutControls(dst, p.compact.Bytes())
		}
	}
	return cdr.AppendJSONString(dst, cell)
}

// appendWithoutControls escapes the control characters that JSON allows inside strings, and mends UTF-8.
func appendWithoutControls(dst, compactJSON []byte) []byte {
	for _, r := range string(compactJSON) {
		if unicode.IsControl(r) {
			dst = fmt.Appendf(dst, `\u%04x`, r)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}
