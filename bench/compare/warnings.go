package compare

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// Warnings are what a reader must know before trusting a run's figures, each as one printable line.
func Warnings(run *result.Run) []string {
	var warnings []string
	if run.Machine.Emulated || run.Other != nil && run.Other.Emulated {
		warnings = append(warnings, "emulated: the CPU was software, so these are not the times of real hardware")
	}
	warnings = append(warnings, Notes(run)...)
	for _, m := range run.Measurements {
		if m.Kind != result.Whole && run.Find(m.Parent(), m.Peer) != nil {
			continue // the whole speaks for its parts
		}
		if m.Lost > 0 {
			warnings = append(warnings, m.Title()+": "+losses(m))
		}
		if m.Latency != nil && m.Overflows > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: %s of %s samples overflowed the histogram, and only the longest of them is known",
				m.Title(), humanize.Comma(m.Overflows), humanize.Comma(m.Count)))
		}
	}
	return each(warnings, oneLine)
}

// Notes are the Warnings that bear on all of a run's figures, apart from emulation.
func Notes(run *result.Run) []string {
	var notes []string
	if run.Interrupted {
		notes = append(notes, "interrupted: it measured less than it was asked to")
	}
	return each(slices.Concat(notes, run.Notes, missingRights(run)), oneLine)
}

func losses(m *result.Measurement) string {
	return fmt.Sprintf("lost %s of %s samples, which are in no figure", humanize.Comma(m.Lost), humanize.Comma(m.Count+m.Lost))
}

// missingRights names each right once, however many processes lacked it.
func missingRights(run *result.Run) []string {
	lacking := map[string][]string{}
	for _, process := range slices.Sorted(maps.Keys(run.Grants)) {
		for _, missing := range run.Grants[process].Missing {
			lacking[missing.What] = append(lacking[missing.What], process)
		}
	}
	return each(slices.Sorted(maps.Keys(lacking)), func(right string) string {
		return fmt.Sprintf("%s ran without %s", some(lacking[right]), right)
	})
}
