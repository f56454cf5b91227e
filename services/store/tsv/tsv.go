// Package tsv writes rows in LOAD DATA's default format: cells end in a tab, the last one in a newline.
// Its escapes are also those of an SQL string, so a row becomes part of an INSERT without being decoded.
package tsv

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"time"
)

const null = `\N`

var escapes = [256]byte{'\t': 't', '\n': 'n', '\\': '\\', '\'': '\''}

// Null appends a cell that is NULL.
func Null(dst []byte) []byte { return append(dst, null+"\t"...) }

// Int appends a cell with a whole number.
func Int(dst []byte, n int64) []byte { return append(strconv.AppendInt(dst, n, 10), '\t') }

// Hex appends a cell with the hex digits of data.
func Hex(dst, data []byte) []byte { return append(hex.AppendEncode(dst, data), '\t') }

// Text appends a cell with any bytes.
func Text[T string | []byte](dst []byte, text T) []byte {
	start := 0
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != 0 {
			dst = append(append(dst, text[start:i]...), '\\', escape)
			start = i + 1
		}
	}
	return append(append(dst, text[start:]...), '\t')
}

// EndRow turns the last cell of dst into the end of a row.
func EndRow(dst []byte) []byte {
	dst[len(dst)-1] = '\n'
	return dst
}

// Values appends a row, with its newline, as an INSERT's parenthesised list.
func Values(dst, row []byte) []byte {
	separator := byte('(')
	for cell := range bytes.SplitSeq(row[:len(row)-1], []byte{'\t'}) {
		dst = append(dst, separator)
		if string(cell) == null {
			dst = append(dst, "NULL"...)
		} else {
			dst = append(append(append(dst, "_binary'"...), cell...), '\'')
		}
		separator = ','
	}
	return append(dst, ')')
}

// Clock writes times. It remembers the last second, which a column's next value usually shares.
type Clock struct {
	second int64
	text   []byte
}

// Format appends a time in nanoseconds since 1970 as a DATETIME(6) in UTC, rounded down.
func (c *Clock) Format(dst []byte, ns int64) []byte {
	t := time.Unix(0, ns)
	if c.text == nil || t.Unix() != c.second {
		c.second, c.text = t.Unix(), t.UTC().AppendFormat(c.text[:0], time.DateTime)
	}
	dst = append(dst, c.text...)
	point := len(dst)
	dst = strconv.AppendInt(dst, int64(1e6+t.Nanosecond()/1e3), 10) // the leading 1 keeps the zeros
	dst[point] = '.'
	return dst
}

// Time appends a cell with a time.
func (c *Clock) Time(dst []byte, ns int64) []byte { return append(c.Format(dst, ns), '\t') }
