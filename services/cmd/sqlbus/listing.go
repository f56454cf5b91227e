package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/services/render"
)

// listing prints a few rows of plain Go values, and keeps the first error for close.
type listing struct {
	out    *render.Writer
	format render.Format
	err    error
}

// newListing takes column names, with "#" before those that hold numbers and "?" before booleans.
func newListing(w io.Writer, format render.Format, names ...string) *listing {
	classes := map[byte]render.Class{'#': render.Number, '?': render.Boolean}
	var columns []render.Column
	for _, name := range names {
		columns = append(columns, render.Column{Name: strings.TrimLeft(name, "#?"), Class: cmp.Or(classes[name[0]], render.Text)})
	}
	return &listing{out: render.New(w, format, columns), format: format}
}

func (l *listing) row(values ...any) {
	cells := make([][]byte, len(values))
	for i, value := range values {
		// What does not apply is NULL to a program, and blank to a person.
		if value != "" || l.format.String() == "table" {
			cells[i] = fmt.Append([]byte{}, value)
		}
	}
	l.err = cmp.Or(l.err, l.out.Row(cells))
}

func (l *listing) close() error { return cmp.Or(l.err, l.out.Close()) }
