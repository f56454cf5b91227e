// Package samplefile reads CSV, JSON Lines and lines of labelled values as typed rows.
//
// Text is cut into lines, and lines into records of cells. Each column starts with every reading of its
// cells possible (whole number, decimal, time with the day first, and so on), and each cell rules some out.
// A file is read to its end for that before its first row is given; a pipe as far as it has arrived.
package samplefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Row is one row of the input.
type Row struct {
	Type   *types.Type // a new pointer whenever a row from a pipe needs a wider type
	Values []cdr.Value // one for each field, valid until the next call of Next
	Time   time.Time   // the source time, or zero where the input has none
	Line   int
}

// Reader gives the rows of one input.
type Reader struct {
	name    string
	table   *table
	records records
	settled bool // the whole input has been examined
	err     error
}

// records is a source of rows, as text. It may add columns to its table.
type records interface {
	// next returns one cell for each column, valid until the next call.
	next() (cells []cell, line int, err error)
}

// dialect opens the records of a text from its first line.
type dialect func(*lines) records

// NewReader starts reading r, which messages call name. It reads a regular file to its end, and so refuses
// it now if any row is bad. From anything else it waits for the first row.
func NewReader(r io.Reader, name string, o Options) (*Reader, error) {
	t, err := newTable(name, o)
	if err != nil {
		return nil, err
	}
	reader := &Reader{name: name, table: t}
	if err := reader.start(r); err != nil {
		return nil, reader.named(err)
	}
	return reader, nil
}

func (r *Reader) start(source io.Reader) error {
	o := r.table.options
	file, origin, size := regularFile(source)
	pass := func(source io.Reader, checking bool) *input {
		in := newInput(source, r.table.decoder)
		if file != nil && o.Progress != nil {
			in.onRead = func(done int64) error { return o.Progress(checking, done, max(done, size)) }
		}
		return in
	}
	first := pass(source, true)
	head, open, err := first.readHead(r.table)
	if err != nil {
		return err
	}
	arrived := func() records { return open(newLines(bytes.NewReader(head), o.Skip)) }
	if err := r.table.chooseRoles(arrived()); err != nil {
		return err
	}
	if r.records = open(newLines(first.fromStart(), o.Skip)); file == nil {
		// A bad row is reported when its turn comes, after the rows before it.
		_ = r.table.examineAll(arrived())
		return nil
	}
	if err := r.table.examineAll(r.records); err != nil {
		return err
	}
	if _, err := file.Seek(origin, io.SeekStart); err != nil {
		return err
	}
	// What a logger appends from now on has not been examined.
	size = first.offset
	r.records, r.settled = open(newLines(pass(io.LimitReader(file, size), false).fromStart(), o.Skip)), true
	return r.table.settle()
}

// regularFile gives the file that r is, or nil, with its position and how many bytes follow that.
func regularFile(r io.Reader) (file *os.File, origin, size int64) {
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if origin, err := file.Seek(0, io.SeekCurrent); err == nil {
				return file, origin, info.Size() - origin
			}
		}
	}
	return nil, 0, 0
}

// Next returns the next row, or io.EOF after the last. An error is final.
func (r *Reader) Next() (Row, error) {
	if r.err != nil {
		return Row{}, r.err
	}
	row, err := r.read()
	if err != nil {
		r.err = r.named(err)
	}
	return row, r.err
}

func (r *Reader) read() (Row, error) {
	cells, line, err := r.records.next()
	if err == nil && !r.settled {
		err = r.table.examine(cells, line)
	}
	if err == nil {
		err = r.table.settle()
	}
	if err != nil {
		return Row{}, err
	}
	return r.table.row(cells, line)
}

func (r *Reader) named(err error) error {
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	return fmt.Errorf("%s: %w", r.name, err)
}

func errorOn(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}

// shown quotes a value for a message.
func shown(value string) string {
	const limit = 60
	if len(value) > limit {
		return fmt.Sprintf("%.*q...", limit, value)
	}
	return fmt.Sprintf("%q", value)
}
