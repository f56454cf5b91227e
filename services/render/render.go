// Package render prints rows as an aligned table, as CSV or as JSON Lines.
package render

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Format is the value of a --format flag. The zero value is Table.
type Format uint8

// The output formats.
const (
	Table Format = iota
	CSV
	JSONL
)

var formatNames = []string{Table: "table", CSV: "csv", JSONL: "jsonl"}

// String returns the name that Set takes.
func (f Format) String() string { return formatNames[f] }

// Type names the flag's value in help text.
func (Format) Type() string { return "format" }

// Set chooses a format by name.
func (f *Format) Set(name string) error {
	i := slices.Index(formatNames, name)
	if i < 0 {
		return errors.New("the format must be table, csv or jsonl")
	}
	*f = Format(i)
	return nil
}

// Class says how a column's cells are quoted and aligned.
type Class uint8

// The classes of column.
const (
	Text Class = iota
	Number
	Boolean
	JSON
	Binary // printed in hexadecimal, after "0x"
)

// Column describes one column of the output.
type Column struct {
	Name  string
	Class Class
}

// printer writes one format to a bufio.Writer, which keeps the first error.
type printer interface {
	row(cells [][]byte)
	// flush writes what was held back. After the last row, that includes a header that no row has brought.
	flush(last bool)
}

// Writer prints rows in memory that does not grow with their number.
type Writer struct {
	out     *bufio.Writer
	printer printer
	width   int
}

// New returns a writer of rows with the given columns.
func New(w io.Writer, f Format, columns []Column) *Writer {
	out := bufio.NewWriterSize(w, 64<<10)
	writer := &Writer{out: out, width: len(columns)}
	switch f {
	case CSV:
		writer.printer = &csvPrinter{out: out, columns: columns, terminal: isTerminal(w)}
	case JSONL:
		writer.printer = newJSONPrinter(out, columns)
	default:
		writer.printer = newTablePrinter(out, columns)
	}
	return writer
}

// Row prints one row, perhaps not until Flush. Cells are text, or raw bytes in a Binary column, and a nil
// cell is NULL. The caller may reuse them afterwards.
func (w *Writer) Row(cells [][]byte) error {
	if len(cells) != w.width {
		return fmt.Errorf("a row has %d cells for %d columns", len(cells), w.width)
	}
	w.printer.row(cells)
	_, err := w.out.Write(nil)
	return err
}

// Flush prints the rows so far. More may follow, under the same header.
func (w *Writer) Flush() error {
	w.printer.flush(false)
	return w.out.Flush()
}

// Close prints what is left, and the header of a table or CSV without rows. It does not close the output.
func (w *Writer) Close() error {
	w.printer.flush(true)
	return w.out.Flush()
}
