package report

import (
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// longestName bounds a label or a name inside a figure, in characters. The page has them whole.
const longestName = 60

// section is a whole measurement, as all runs and their peers made it.
type section struct {
	name, slug string
	series     []*series
}

// series is one run's, or one of its peers', part of a section. Where the run has only stages or threads,
// the whole is empty.
type series struct {
	*result.Measurement
	run             *result.Run
	label           string
	style           plot.Style
	stages, threads []*result.Measurement
}

// sections groups the measurements, in the order in which they first appear.
func sections(runs []*result.Run) []*section {
	var all []*section
	var peers []string
	slugs := map[string]bool{}
	someReal := slices.ContainsFunc(runs, func(run *result.Run) bool { return !emulated(run) })
	for n, run := range runs {
		for _, m := range run.Measurements {
			name := m.Name
			if m.Kind == result.Stage || m.Kind == result.Thread {
				name = m.Parent()
			}
			s := findOrAdd(&all, func(s *section) bool { return s.name == name }, func() *section {
				return &section{name: name, slug: slug(name, slugs)}
			})
			findOrAdd(&s.series, func(s *series) bool { return s.run == run && s.Peer == m.Peer }, func() *series {
				s := &series{Measurement: &result.Measurement{Peer: m.Peer}, run: run, label: shorten(run.Label, longestName), style: plot.Series(n)}
				if m.Peer != "" {
					if !slices.Contains(peers, m.Peer) {
						peers = append(peers, m.Peer)
					}
					s.label += " · " + shorten(m.Peer, longestName/2)
					s.style = s.style.Variant(slices.Index(peers, m.Peer))
				}
				if someReal && emulated(run) {
					s.label += " (emulated)"
				}
				return s
			}).add(m)
		}
	}
	return all
}

func findOrAdd[T any](list *[]T, is func(T) bool, create func() T) T {
	if i := slices.IndexFunc(*list, is); i >= 0 {
		return (*list)[i]
	}
	*list = append(*list, create())
	return (*list)[len(*list)-1]
}

func (s *series) add(m *result.Measurement) {
	switch {
	case m.Kind != result.Stage && m.Kind != result.Thread:
		s.Measurement = m
	case m.Latency == nil:
	case m.Kind == result.Stage:
		s.stages = append(s.stages, m)
	default:
		s.threads = append(s.threads, m)
	}
}

func (s *section) having(wanted func(*series) bool) []*series {
	return slices.DeleteFunc(slices.Clone(s.series), func(s *series) bool { return !wanted(s) })
}

func (s *series) timed() bool { return s.Latency != nil }
func (s *series) rated() bool { return s.PerSecond > 0 }

// summary reports whether a timed series lacks a histogram.
func (s *series) summary() bool { return len(s.Histogram) == 0 && s.Overflows == 0 }

// base returns what the series' ratios are against: for a peer its own run, and for a run the first one.
// It is nil where that is the series itself, or is missing.
func (s *series) base(among []*series) *series {
	i := slices.IndexFunc(among, func(other *series) bool { return other.Peer == "" && (s.Peer == "" || other.run == s.run) })
	if i < 0 || among[i] == s {
		return nil
	}
	return among[i]
}

func emulated(run *result.Run) bool {
	return run.Machine.Emulated || run.Other != nil && run.Other.Emulated
}

// partName is the last element of a stage's or a thread's name.
func partName(m *result.Measurement) string {
	return shorten(m.Name[strings.LastIndex(m.Name, "/")+1:], longestName/2)
}

// shorten drops the middle, since labels tend to differ at their ends.
func shorten(text string, most int) string {
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	return string(runes[:most/2-1]) + "…" + string(runes[len(runes)-most/2:])
}
