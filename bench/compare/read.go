// Package compare sets results side by side: their figures, what else differs, and whether they keep to limits.
package compare

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

// Read reads result files, and makes their labels distinct and printable.
func Read(paths []string) ([]*result.Run, error) {
	runs, names := make([]*result.Run, len(paths)), make([]string, len(paths))
	for i, path := range paths {
		var err error
		if runs[i], err = result.Read(path); err != nil {
			return nil, err
		}
		names[i] = strings.TrimSuffix(filepath.Base(path), ".json")
	}
	for _, same := range duplicates(names) {
		for _, i := range same {
			names[i] = filepath.Join(filepath.Base(filepath.Dir(paths[i])), names[i])
		}
	}
	Distinguish(runs, names)
	return runs, nil
}

// Distinguish gives each run a label of one printable line that no other has. Equal labels get the host's name,
// or else the run's fallback name, which may be left out, or else a number.
func Distinguish(runs []*result.Run, fallbackNames []string) {
	labels, hosts, names := make([]string, len(runs)), make([]string, len(runs)), make([]string, len(runs))
	copy(names, fallbackNames)
	for i, run := range runs {
		hosts[i], names[i] = oneLine(run.Machine.Hostname), oneLine(names[i])
		labels[i] = cmp.Or(oneLine(run.Label), names[i], "run")
	}
	for _, suffixes := range [][]string{hosts, names} {
		for _, same := range duplicates(labels) {
			if !slices.ContainsFunc(same, func(i int) bool { return suffixes[i] != suffixes[same[0]] }) {
				continue
			}
			for _, i := range same {
				if suffixes[i] != "" && suffixes[i] != labels[i] {
					labels[i] += " (" + suffixes[i] + ")"
				}
			}
		}
	}
	for i, run := range runs {
		base := labels[i]
		for n := 2; slices.Contains(labels[:i], labels[i]); n++ {
			labels[i] = fmt.Sprintf("%s #%d", base, n)
		}
		run.Label = labels[i]
	}
}

// duplicates returns the positions of each text that is there more than once.
func duplicates(texts []string) (groups [][]int) {
	positions := map[string][]int{}
	for i, text := range texts {
		positions[text] = append(positions[text], i)
	}
	for _, same := range positions {
		if len(same) > 1 {
			groups = append(groups, same)
		}
	}
	return groups
}

// oneLine makes a user's text safe for a terminal, and unable to pass for a line of ours.
func oneLine(text string) string { return render.Printable(strings.Join(strings.Fields(text), " ")) }

// each returns one value for each item.
func each[T, V any](items []T, value func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// some lists a few names in full, and counts the rest of many.
func some(names []string) string {
	const shown = 3
	if len(names) > shown+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
