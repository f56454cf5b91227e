package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

const pageWidth = 100

// row is a line of a table for people, by column name.
type row map[string]string

func text(name string) render.Column   { return render.Column{Name: name} }
func number(name string) render.Column { return render.Column{Name: name, Class: render.Number} }

// sheet lays out the columns in which some row has something.
func sheet(columns []render.Column, rows []row) string {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c render.Column) bool {
		return !slices.ContainsFunc(rows, func(r row) bool { return r[c.Name] != "" })
	})
	if len(columns) == 0 {
		return ""
	}
	var out strings.Builder
	table := render.New(&out, render.Table, columns)
	for _, r := range rows {
		// Neither this nor Close can fail: the cells match the columns, and the output is memory.
		_ = table.Row(each(columns, func(c render.Column) []byte { return append([]byte{}, r[c.Name]...) }))
	}
	_ = table.Close()
	return out.String()
}

// sheetWidth is the length of the rule under the header.
func sheetWidth(sheet string) int {
	_, rest, _ := strings.Cut(sheet, "\n")
	return strings.Index(rest, "\n")
}

// figureRow holds what every table shows of a measurement.
func figureRow(m *result.Measurement) row {
	r := row{"count": humanize.Comma(m.Count)}
	for _, f := range figures {
		r[f.name] = f.format(f.of(m))
	}
	if m.Lost > 0 {
		r["lost"] = humanize.Comma(m.Lost)
	}
	if m.Missed > 0 {
		r["missed"] = humanize.Comma(m.Missed)
	}
	if m.ClockError > 0 {
		r["clock error"] = "± " + result.FormatTime(m.ClockError)
	}
	return r
}

// ratioRow holds a's figures over b's, or is empty.
func ratioRow(a, b *result.Measurement) row {
	r := row{}
	for _, f := range figures {
		if ratio := f.ratio(a, b); ratio.exact() {
			r[f.name] = result.FormatRatio(ratio.value)
		}
	}
	return r
}

// paragraphs joins blocks of whole lines, with an empty line between those that are not empty.
func paragraphs(blocks ...string) string {
	return strings.Join(slices.DeleteFunc(blocks, func(b string) bool { return b == "" }), "\n")
}

func lines(format string, texts []string) string {
	return strings.Join(each(texts, func(t string) string { return fmt.Sprintf(format, oneLine(t)) + "\n" }), "")
}
