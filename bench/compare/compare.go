package compare

import (
	"cmp"
	"io"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

// lineup is one measurement across the runs.
type lineup struct {
	*result.Measurement                       // the first that there is
	byRun               []*result.Measurement // nil where a run lacks it
}

func lineUp(runs []*result.Run) []lineup {
	var firsts []*result.Measurement
	byRun := map[[2]string][]*result.Measurement{}
	for i, run := range runs {
		for _, m := range run.Measurements {
			key := [2]string{m.Name, m.Peer}
			if byRun[key] == nil {
				firsts, byRun[key] = append(firsts, m), make([]*result.Measurement, len(runs))
			}
			byRun[key][i] = m
		}
	}
	return each(inOrder(firsts), func(m *result.Measurement) lineup { return lineup{m, byRun[[2]string{m.Name, m.Peer}]} })
}

// isRate is false for a measurement that has no figure in any run.
func (l lineup) isRate() bool {
	has := func(f figure) bool {
		return slices.ContainsFunc(l.byRun, func(m *result.Measurement) bool { return f.of(m).unknown == "" })
	}
	return has(rate) && !has(maximum)
}

// Print sets runs with distinct labels side by side, with ratios to the first. A table starts with the Context.
func Print(w io.Writer, format render.Format, runs []*result.Run) error {
	lineups := lineUp(runs)
	if format != render.Table {
		return printLineups(w, format, runs, lineups)
	}
	lineups = slices.DeleteFunc(lineups, func(l lineup) bool { return l.Kind == result.Thread })
	var latencies, rates []row
	var notes []string
	for _, l := range lineups {
		if l.isRate() {
			rates = append(rates, l.rows(runs)...)
		} else {
			latencies = append(latencies, l.rows(runs)...)
		}
		notes = append(notes, l.notes(runs)...)
	}
	columns := slices.Concat(
		[]render.Column{text("measurement"), number("count")},
		each(figures, func(f figure) render.Column { return number(f.name) }),
		[]render.Column{number("clock error"), number("lost"), number("missed")})
	tables := cmp.Or(paragraphs(sheet(columns, latencies), sheet(columns, rates)), nothingMeasured)
	_, err := io.WriteString(w, paragraphs(Context(runs), tables, lines("%s", notes), charts(runs, lineups)))
	return err
}

func (l lineup) rows(runs []*result.Run) []row {
	rows := []row{{"measurement": l.Title()}}
	for i, m := range l.byRun {
		line := row{"count": "absent"}
		if m != nil {
			line = figureRow(m)
		}
		line["measurement"] = "  " + runs[i].Label
		rows = append(rows, line)
		if ratios := ratioRow(m, l.byRun[0]); i > 0 && len(ratios) > 0 {
			ratios["measurement"] = "    ÷ " + runs[0].Label
			rows = append(rows, ratios)
		}
	}
	return rows
}

// notes gives a note once, with the runs that have it unless all do.
func (l lineup) notes(runs []*result.Run) []string {
	notes, labels := Shared(runs, func(i int) []string {
		if m := l.byRun[i]; m != nil && m.Note != "" {
			return []string{m.Note}
		}
		return nil
	})
	return each(notes, func(note string) string {
		return l.Title() + choose(len(labels[note]) == len(runs), "", " in "+some(labels[note])) + ": " + note
	})
}

func printLineups(w io.Writer, format render.Format, runs []*result.Run, lineups []lineup) error {
	var records []record
	for _, l := range lineups {
		for i, m := range l.byRun {
			if m != nil {
				records = append(records, record{runs[i], m, l.byRun[0]})
			}
		}
	}
	return printRecords(w, format, slices.Concat(
		[]field{
			textField("label", func(r record) string { return r.run.Label }),
			textField("kernel", func(r record) string { return Kernel(&r.run.Machine) }),
		},
		measurementFields,
		ratioFields("_over_first", func(f figure, r record) reading { return f.ratio(r.Measurement, r.other) }),
	), records)
}
