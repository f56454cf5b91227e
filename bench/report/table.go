package report

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// table is one of the page's. A cell's class is its column's.
type table struct {
	Columns []cell
	Rows    []row
}

type cell struct{ Text, Class string }

type row struct {
	Cells  []cell
	Anchor string // on the first row of a section, where its first cell leads
}

func classed(class string, texts []string) []cell {
	cells := make([]cell, len(texts))
	for i, text := range texts {
		cells[i] = cell{text, class}
	}
	return cells
}

func words(names ...string) []cell   { return classed("words", names) }
func numbers(names ...string) []cell { return classed("number", names) }

func (t *table) add(texts ...string) {
	cells := slices.Clone(t.Columns)
	for i, text := range texts {
		cells[i].Text = text
	}
	t.Rows = append(t.Rows, row{Cells: cells})
}

// addSection adds a row for each of the series, and names the section in the first.
func (t *table) addSection(s *section, all []*series, texts func(*series) []string) {
	for i, series := range all {
		t.add(append([]string{"", series.label}, texts(series)...)...)
		if i == 0 {
			first := &t.Rows[len(t.Rows)-1]
			first.Cells[0].Text, first.Anchor = s.name, s.slug
		}
	}
}

// trimmed drops the columns that have nothing in them.
func (t table) trimmed() table {
	for i := range slices.Backward(t.Columns) {
		if slices.ContainsFunc(t.Rows, func(r row) bool { return r.Cells[i].Text != "" }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, i, i+1)
		for n, r := range t.Rows {
			t.Rows[n].Cells = slices.Delete(r.Cells, i, i+1)
		}
	}
	return t
}

func latencyHeadline(sections []*section) table {
	statistics := []statistic{p50, p99, p999, maximum}
	t := table{Columns: words("latency", "run")}
	for _, statistic := range statistics {
		t.Columns = append(t.Columns, cell{statistic.name, "number"}, cell{"ratio", "ratio"})
	}
	t.Columns = append(t.Columns, numbers("clock error", "lost")...)
	for _, s := range sections {
		all := s.having((*series).timed)
		t.addSection(s, all, func(s *series) (texts []string) {
			for _, statistic := range statistics {
				text, value := statistic.read(s.Measurement)
				ratio := ""
				if base := s.base(all); base != nil {
					_, baseValue := statistic.read(base.Measurement)
					ratio = ratioCell(value, baseValue)
				}
				texts = append(texts, text, ratio)
			}
			return append(texts, clockCell(s.Measurement), countCell(s.Lost))
		})
	}
	return t.trimmed()
}

func rateHeadline(sections []*section) table {
	t := table{Columns: slices.Concat(words("rate", "run"), []cell{{"median", "number"}, {"ratio", "ratio"}}, numbers("CPU", "lost"))}
	for _, s := range sections {
		all := s.having((*series).rated)
		t.addSection(s, all, func(s *series) []string {
			cpu, _ := cpuCells(s.Measurement)
			return []string{result.FormatRate(s.PerSecond), rateRatioCell(s, all), cpu, countCell(s.Lost)}
		})
	}
	return t.trimmed()
}

// counts has what a section's figures leave out, also for a series that measured nothing.
func counts(s *section) table {
	t := table{Columns: slices.Concat(words("run"),
		numbers("samples", "lost", "missed periods", "overflows", "period", "min", "mean"), words("CPU use", "note"))}
	for _, s := range s.having(func(s *series) bool { return s.Name != "" }) {
		var overflows, least, mean string
		if s.timed() {
			overflows, least, mean = countCell(s.Overflows), result.FormatTime(s.Min), result.FormatTime(s.Mean)
		}
		_, cpu := cpuCells(s.Measurement)
		t.add(s.label, humanize.Comma(s.Count), countCell(s.Lost), countCell(s.Missed), overflows, durationCell(s.Period), least, mean, cpu, s.Note)
	}
	return t.trimmed()
}
