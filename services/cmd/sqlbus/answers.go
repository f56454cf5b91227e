package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

const noticeableLag = 50 * time.Millisecond

var infoColumns = []render.Column{
	{Name: "_result", Class: render.Number}, {Name: "_age_ns", Class: render.Number}, {Name: "_lag_ns", Class: render.Number},
	{Name: "_late_ns", Class: render.Number}, {Name: "_expired", Class: render.Boolean},
}

// answers prints one answer after another, under one heading for as long as their columns stay the same.
type answers struct {
	w, messages io.Writer
	format      render.Format
	withInfo    bool

	columns []render.Column
	out     *render.Writer
	last    sqlbusrt.Info
	toldLag time.Duration
}

func (a *answers) print(rows *sqlbusrt.Rows) error {
	defer rows.Close()
	var columns []render.Column
	for _, column := range rows.Columns() {
		columns = append(columns, databaseColumn(column.Name, column.Type))
	}
	if len(columns) == 0 { // a topic that has no table yet has no latest sample
		return nil
	}
	if a.withInfo {
		columns = append(columns, infoColumns...)
	}
	if !slices.Equal(columns, a.columns) {
		if err := a.close(); err != nil {
			return err
		}
		a.columns, a.out = columns, render.New(a.w, a.format, columns)
	}
	for rows.Next() {
		cells := rows.Values()
		if a.withInfo {
			cells = slices.Concat(cells, infoCells(rows.Info()))
		}
		if err := a.out.Row(cells); err != nil {
			return err
		}
	}
	return errors.Join(rows.Err(), a.out.Flush())
}

func infoCells(info sqlbusrt.Info) [][]byte {
	known := func(d time.Duration) []byte {
		if d == sqlbusrt.Unknown {
			return nil
		}
		return strconv.AppendInt(nil, int64(d), 10)
	}
	return [][]byte{strconv.AppendInt(nil, max(info.Number, 1), 10), known(info.Age), known(info.Lag), known(info.Late), strconv.AppendBool(nil, info.Expired)}
}

// remark tells the age of an answer's data, if asked to or if there is news.
func (a *answers) remark(info sqlbusrt.Info, always bool) {
	var parts []string
	if skipped := info.Number - a.last.Number - 1; skipped > 0 && a.last.Number > 0 {
		parts = append(parts, fmt.Sprintf("results skipped before this one: %d", skipped))
	} else if skipped < 0 && a.last.Number > 0 {
		parts = append(parts, "the query service has restarted")
	}
	if info.Late > 0 {
		parts = append(parts, "late by "+rounded(info.Late))
	}
	if always = always || info.Expired != a.last.Expired; always && info.Age != sqlbusrt.Unknown {
		parts = append(parts, "the newest sample is "+rounded(info.Age)+" old"+map[bool]string{true: ", and past its validity"}[info.Expired])
	}
	// A lag that goes on is told each time that it has doubled.
	if info.Lag < noticeableLag {
		a.toldLag = 0
	} else if info.Age != sqlbusrt.Unknown && (always || info.Lag > max(2*a.toldLag, time.Second)) {
		a.toldLag = info.Lag
		parts = append(parts, "samples of the last "+rounded(info.Lag)+" may be missing")
	}
	if a.last = info; len(parts) > 0 {
		a.say(strings.Join(parts, "; "))
	}
}

func (a *answers) say(message string) { fmt.Fprintln(a.messages, render.Printable(message)) }

func (a *answers) close() error {
	if a.out == nil {
		return nil
	}
	return a.out.Close()
}

// rounded keeps about three digits.
func rounded(d time.Duration) string {
	const day = 24 * time.Hour
	if d >= 2*day {
		return fmt.Sprintf("%d days", d/day)
	}
	unit := time.Nanosecond
	for d/unit >= 1000 && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}

func databaseColumn(name, columnType string) render.Column {
	column := render.Column{Name: name, Class: render.Text}
	switch sqlwire.FamilyOf(columnType) {
	case sqlwire.Integer, sqlwire.Float, sqlwire.Decimal:
		column.Class = render.Number
	case sqlwire.JSON:
		column.Class = render.JSON
	case sqlwire.Binary:
		column.Class = render.Binary
	}
	return column
}
