package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/compare"
	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// longestNote bounds a note inside a figure, in characters. The page has it whole.
const longestNote = 300

// newFigure starts with what must stay with a figure wherever it is copied.
func newFigure(title string, width float64, runs []*result.Run) *plot.Figure {
	f := plot.NewFigure(title, width)
	f.Paragraph(emulation(runs), plot.Alert)
	f.Paragraph(condition("Kernel", runs, func(run *result.Run) string { return compare.Kernel(&run.Machine) }), plot.Small)
	f.Paragraph(condition("Load", runs, func(run *result.Run) string { return run.Setup.Load }), plot.Small)
	return f
}

// addNotes is for a figure in a file of its own. The page gives the runs' notes once, at its top.
func addNotes(f *plot.Figure, runs []*result.Run) {
	notes, labels := compare.Shared(runs, func(i int) []string { return compare.Notes(runs[i]) })
	for _, note := range notes {
		whose := when(len(labels[note]) < len(runs), labelList(labels[note])+": ")
		f.Paragraph(whose+shorten(note, longestNote), plot.Small)
	}
}

// addRemarks adds what the measurements say of their own figures.
func addRemarks(f *plot.Figure, all []*series, of func(*series) []*result.Measurement) {
	var remarks []string
	for _, s := range all {
		for _, m := range of(s) {
			remark := when(m.Peer != "", shorten(m.Peer, longestName/2)+": ") + shorten(m.Note, longestNote)
			if m.Note != "" && !slices.Contains(remarks, remark) {
				remarks = append(remarks, remark)
				f.Paragraph(remark, plot.Small)
			}
		}
	}
}

func whole(s *series) []*result.Measurement { return []*result.Measurement{s.Measurement} }

func emulation(runs []*result.Run) string {
	switch {
	case !slices.ContainsFunc(runs, emulated):
		return ""
	case slices.ContainsFunc(runs, func(run *result.Run) bool { return !emulated(run) }):
		return "Emulated in part: the runs so marked are not hardware timings."
	}
	return "Emulated CPU: these are not hardware timings."
}

// condition gives each value once, with the runs that have it unless all do. It is empty if no run recorded one.
func condition(name string, runs []*result.Run, valueOf func(*result.Run) string) string {
	values, labels := compare.Shared(runs, func(i int) []string { return []string{valueOf(runs[i])} })
	if len(values) == 1 {
		return when(values[0] != "", name+": "+shorten(values[0], longestName))
	}
	for i, value := range values {
		values[i] = shorten(cmp.Or(value, "not recorded"), longestName) + " (" + labelList(labels[value]) + ")"
	}
	return name + ": " + strings.Join(values, "; ")
}

func labelList(labels []string) string {
	var short []string
	for _, label := range labels {
		short = append(short, shorten(label, longestName/2))
	}
	return strings.Join(short, ", ")
}
