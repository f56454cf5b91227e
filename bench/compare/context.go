package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

// Context is what to know before the figures: each run's kernel, the Warnings and the Differences.
func Context(runs []*result.Run) string {
	kernels := sheet([]render.Column{text("run"), text("kernel"), text("host"), text("load")}, each(runs, func(r *result.Run) row {
		return row{"run": r.Label, "kernel": cmp.Or(Kernel(&r.Machine), "unknown"), "host": r.Machine.Hostname, "load": r.Setup.Load}
	}))
	return paragraphs(kernels, lines("WARNING %s", labelledWarnings(runs)), differenceLines(runs))
}

// labelledWarnings gives a warning once, with all the runs that have it.
func labelledWarnings(runs []*result.Run) []string {
	warnings, labels := Shared(runs, func(i int) []string { return Warnings(runs[i]) })
	return each(warnings, func(warning string) string { return some(labels[warning]) + ": " + warning })
}

// Shared returns the runs' texts without repeats, and for each the labels of the runs that have it.
func Shared(runs []*result.Run, textsOf func(run int) []string) (texts []string, labels map[string][]string) {
	labels = map[string][]string{}
	for i, run := range runs {
		for _, text := range textsOf(i) {
			if labels[text] == nil {
				texts = append(texts, text)
			}
			if !slices.Contains(labels[text], run.Label) {
				labels[text] = append(labels[text], run.Label)
			}
		}
	}
	return texts, labels
}

func differenceLines(runs []*result.Run) string {
	differences := Differences(runs)
	if len(differences) == 0 {
		return choose(len(runs) > 1, "Apart from the kernel, the runs record no difference.\n", "")
	}
	return "DIFFERENCES OTHER THAN THE KERNEL, any of which could explain a figure:\n" + strings.Join(each(differences, func(d Difference) string {
		values, labels := Shared(runs, func(i int) []string { return d.Values[i : i+1] })
		values = each(values, func(value string) string { return strings.Join(labels[value], ", ") + ": " + value })
		if line := "  " + d.What + "  |  " + strings.Join(values, "  |  "); len(line) <= pageWidth {
			return line + "\n"
		}
		return "  " + d.What + "\n" + lines("      %s", values)
	}), "")
}
