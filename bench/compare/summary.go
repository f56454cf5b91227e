package compare

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

const (
	threadsShown    = 4
	nothingMeasured = "Nothing was measured.\n"
)

// Summary prints one run's figures, and ours over each peer's. It leaves the Warnings to the caller.
func Summary(w io.Writer, format render.Format, run *result.Run) error {
	records := each(inOrder(run.Measurements), func(m *result.Measurement) record {
		if m.Peer == "" {
			return record{run, m, nil}
		}
		return record{run, m, run.Find(m.Name, "")}
	})
	if format != render.Table {
		ratios := ratioFields("_ours_over_peer", func(f figure, r record) reading { return f.ratio(r.other, r.Measurement) })
		return printRecords(w, format, slices.Concat(measurementFields, ratios), records)
	}
	_, err := io.WriteString(w, summaryTable(run, records))
	return err
}

func summaryTable(run *result.Run, records []record) string {
	hidden, notes := quietThreads(run)
	var rows, cpuRows []row
	hasRatios := false
	for _, r := range records {
		if hidden[r.Measurement] || hidden[r.other] {
			continue
		}
		line := figureRow(r.Measurement)
		line["measurement"], line["CPU"] = choose(r.other == nil, r.Title(), "  "+r.Peer), cpuUse(r.Measurement)
		line["lost"] = cmp.Or(line["lost"], "0")
		rows = append(rows, line)
		if ratios := ratioRow(r.other, r.Measurement); len(ratios) > 0 {
			ratios["measurement"], hasRatios = "  ours ÷ "+r.Peer, true
			rows = append(rows, ratios)
		}
		if len(r.CPU) > 0 {
			cpuRows = append(cpuRows, row{"measurement": r.Title(), "CPU": line["CPU"]})
		}
		if r.Note != "" && (r.other == nil || r.other.Note != r.Note) {
			notes = append(notes, r.Title()+": "+r.Note)
		}
	}
	if len(rows) == 0 {
		return nothingMeasured
	}
	if hasRatios {
		notes = append([]string{"ours ÷ peer: a time below 1× is in our favour, and so is a rate above 1×."}, notes...)
	}
	columns := []render.Column{
		text("measurement"), number("count"), number(p50.name), number(p99.name), number(p999.name), number(maximum.name),
		number("clock error"), number(rate.name), number("lost"), number("missed"),
	}
	table := sheet(append(columns, text("CPU")), rows)
	if sheetWidth(table) > pageWidth {
		table = paragraphs(sheet(columns, rows), sheet([]render.Column{text("measurement"), text("CPU")}, cpuRows))
	}
	return paragraphs(table, lines("%s", notes))
}

// inOrder brings together each suite and each name, where the first of them stood, with ours above the peers'.
func inOrder(measurements []*result.Measurement) []*result.Measurement {
	suiteAt, nameAt := map[string]int{}, map[string]int{}
	for i, m := range slices.Backward(measurements) {
		suiteAt[m.Suite()], nameAt[m.Name] = i, i
	}
	return slices.SortedStableFunc(slices.Values(measurements), func(a, b *result.Measurement) int {
		return cmp.Or(suiteAt[a.Suite()]-suiteAt[b.Suite()], nameAt[a.Name]-nameAt[b.Name], min(len(a.Peer), 1)-min(len(b.Peer), 1))
	})
}

// quietThreads picks the threads to leave out where there are many: all but those with the highest maxima.
func quietThreads(run *result.Run) (hidden map[*result.Measurement]bool, notes []string) {
	threads := map[string][]*result.Measurement{}
	for _, m := range run.Measurements {
		if m.Kind == result.Thread && (m.Peer == "" || run.Find(m.Name, "") == nil) {
			whole := (&result.Measurement{Name: m.Parent(), Peer: m.Peer}).Title()
			threads[whole] = append(threads[whole], m)
		}
	}
	hidden = map[*result.Measurement]bool{}
	for _, whole := range slices.Sorted(maps.Keys(threads)) {
		all := threads[whole]
		if len(all) <= threadsShown {
			continue
		}
		slices.SortStableFunc(all, func(a, b *result.Measurement) int { return cmp.Compare(maximum.of(b).value, maximum.of(a).value) })
		for _, m := range all[threadsShown:] {
			hidden[m] = true
		}
		notes = append(notes, fmt.Sprintf("%s: these are the worst %d of %d threads; --format csv has them all.", whole, threadsShown, len(all)))
	}
	return hidden, notes
}

func cpuUse(m *result.Measurement) string {
	return strings.Join(each(slices.Sorted(maps.Keys(m.CPU)), func(who string) string {
		return fmt.Sprintf(choose(m.CPU[who] < 9.95, "%s %.1f%%", "%s %.0f%%"), who, m.CPU[who])
	}), ", ")
}
