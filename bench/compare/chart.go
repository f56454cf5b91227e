package compare

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

const (
	chartWidth   = 64
	widestDecade = 24
	overflowMark = '>'
)

var bars = []rune("▁▂▃▄▅▆▇█")

// series is one line of a chart.
type series struct {
	label string
	*result.Latency
}

// charts draws each whole latency, with all its runs and peers on one axis.
func charts(runs []*result.Run, lineups []lineup) string {
	var names []string
	byName := map[string][]series{}
	for _, l := range lineups {
		for i, m := range l.byRun {
			if m == nil || m.Kind != result.Whole || m.Latency == nil || len(m.Histogram) == 0 {
				continue
			}
			if byName[m.Name] == nil {
				names = append(names, m.Name)
			}
			byName[m.Name] = append(byName[m.Name], series{runs[i].Label + strings.TrimPrefix(m.Title(), m.Name), m.Latency})
		}
	}
	var rows []row
	for _, name := range names {
		rows = slices.Concat(rows, []row{{}}, chart(name, byName[name]))
	}
	if len(rows) == 0 {
		return ""
	}
	const legend = "log time and log count: ▁ is one or a few, > the worst overflow"
	for _, r := range rows {
		r[legend] = r["bars"]
	}
	return sheet([]render.Column{text("histogram"), text(legend)}, rows[1:])
}

func chart(name string, all []series) []row {
	x := newAxis(all)
	counts := each(all, x.bin)
	tallest := slices.Max(each(counts, slices.Max))
	rows := []row{{"histogram": name, "bars": x.ticks()}}
	for i, s := range all {
		line := each(counts[i], func(count float64) rune { return bar(count, tallest) })
		if s.Overflows > 0 {
			line[x.column(s.Max)] = overflowMark
		}
		rows = append(rows, row{"histogram": "  " + s.label, "bars": string(line)})
	}
	return rows
}

func bar(count, tallest float64) rune {
	switch {
	case count == 0:
		return ' '
	case count <= 1:
		return bars[0]
	}
	return bars[int(math.Log(count)/math.Log(tallest)*float64(len(bars)-1))]
}

// axis spans whole powers of ten of a nanosecond.
type axis struct{ first, decades, perDecade int }

func newAxis(all []series) axis {
	least := slices.Min(each(all, func(s series) time.Duration { return max(s.Histogram[0].Value(), s.Resolution/2) }))
	most := slices.Max(each(all, func(s series) time.Duration { return s.Max }))
	first := int(log10(least))
	decades := max(int(log10(most))+1-first, 1)
	return axis{first, decades, min(chartWidth/decades, widestDecade)}
}

// log10 has a small term that keeps a power of ten in its own decade.
func log10(d time.Duration) float64 { return math.Log10(float64(max(d, 1))) + 1e-12 }

func (x axis) width() int { return x.decades * x.perDecade }

func (x axis) column(d time.Duration) int {
	return min(max(int((log10(d)-float64(x.first))*float64(x.perDecade)), 0), x.width()-1)
}

// bin spreads a bucket that is wider than a column, or a smooth histogram would look like a comb.
func (x axis) bin(s series) []float64 {
	counts := make([]float64, x.width())
	for _, b := range s.Histogram {
		from := x.column(b.Value())
		to := max(x.column(b.Value()+s.Resolution), from+1)
		for column := from; column < to; column++ {
			counts[column] += float64(b.Count()) / float64(to-from)
		}
	}
	return counts
}

func (x axis) ticks() string {
	var line []rune
	for decade := range x.decades {
		if at := decade * x.perDecade; at >= len(line) {
			line = append(line, []rune(strings.Repeat(" ", at-len(line)))...)
			line = append(line, []rune("|"+result.FormatTime(time.Duration(math.Pow10(x.first+decade)))+" ")...)
		}
	}
	return string(line)
}
