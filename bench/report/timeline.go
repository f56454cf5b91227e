package report

import (
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

const (
	stripHeight = 76
	stripLegend = 190 // its width
	mostSlots   = 500
)

func (s *series) hasTimeline() bool {
	return s.timed() && s.Timeline != nil && s.Timeline.Slot > 0 && len(s.Timeline.Max) > 0
}

// strip adds a low panel for one series, with its legend at the right. Noisy lines cannot be overlaid.
func strip(f *plot.Figure, s *series, x, y plot.Axis, last bool, remark string) *plot.Panel {
	if !last {
		x.Title = ""
	}
	left := f.Width - stripLegend
	p := f.Panel(plot.Margin, left, stripHeight, x, y)
	rows := []plot.Row{{Name: s.label, Style: s.style}, {Name: remark, Remark: true}}
	if s.ClockError > 0 {
		rows = append(rows, plot.Row{Name: "clock error " + clockCell(s.Measurement), Remark: true})
	}
	f.Y = max(p.Bottom()-4, f.Legend(left, f.Width-plot.Margin, plot.Table{Rows: rows}))
	return p
}

// slots joins neighbours, keeping the worst, until they can be told apart. Those without a sample are left out.
func slots(t *result.Timeline) (bins []bin, width time.Duration) {
	join := (len(t.Max) + mostSlots - 1) / mostSlots
	first := 0
	for group := range slices.Chunk(t.Max, join) {
		if worst := slices.Max(group); worst > 0 {
			bins = append(bins, bin{float64(first) * float64(t.Slot), float64(first+len(group)) * float64(t.Slot), float64(worst)})
		}
		first += len(group)
	}
	return bins, t.Slot * time.Duration(join)
}

func timelineFigure(f *plot.Figure, all []*series) {
	var times []time.Duration
	var widths []string
	length := 10.0
	for _, s := range all {
		times = append(times, s.Timeline.Max...)
		length = max(length, float64(s.Timeline.Slot)*float64(len(s.Timeline.Max)))
	}
	x, y := plot.Linear("Time measured", length, fromZero(timeCell)), timeAxis("Latency", times)
	for i, s := range all {
		p := strip(f, s, x, y, i == len(all)-1, "max "+result.FormatTime(s.Max))
		bins, width := slots(s.Timeline)
		p.Tint(s.style, outlines(bins)...)
		p.Line(s.style.Solid(0.8), outlines(bins)...)
		if worst := slices.Max(s.Timeline.Max); worst > 0 {
			at := (float64(slices.Index(s.Timeline.Max, worst)) + 0.5) * float64(s.Timeline.Slot)
			p.Mark(s.style, plot.Point{X: at, Y: float64(worst)})
		}
		if text := result.FormatTime(width); !slices.Contains(widths, text) {
			widths = append(widths, text)
		}
	}
	explain(f, "The longest latency in each slot of "+strings.Join(widths, " or ")+". Rounds are joined end to end, and a gap had no sample.")
}

// fromZero drops the unit from an axis's 0.
func fromZero(format func(float64) string) func(float64) string {
	return func(value float64) string {
		if value == 0 {
			return "0"
		}
		return format(value)
	}
}
