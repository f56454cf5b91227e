package compare

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// Rule is a limit on a figure of our latencies: a time, or a ratio to the first run.
type Rule struct {
	text   string
	name   string // of a measurement or a suite; empty for all
	figure figure
	limit  time.Duration
	ratio  float64
}

// ParseRule reads [NAME:][FIGURE=]LIMIT, as in "200us", "p99=50us" and "ingest:p99=1.2x".
func ParseRule(text string) (Rule, error) {
	rule, rest := Rule{text: text, figure: maximum}, strings.TrimSpace(text)
	if name, after, ok := strings.Cut(rest, ":"); ok {
		if rule.name, rest = strings.TrimSpace(name), after; rule.name == "" {
			return rule, errors.New("a measurement's name must come before the colon")
		}
	}
	if name, after, ok := strings.Cut(rest, "="); ok {
		name = strings.ToLower(strings.TrimSpace(name))
		i := slices.IndexFunc(figures, func(f figure) bool { return f != rate && (f.name == name || f.key == name) })
		if i < 0 {
			return rule, fmt.Errorf("%q is none of p50, p90, p99, p99.9, p99.99 and max; a measurement's name ends in a colon, as in wakeup:max=100us", name)
		}
		rule.figure, rest = figures[i], after
	}
	var err error
	rest = strings.ReplaceAll(strings.ReplaceAll(rest, " ", ""), "×", "x")
	if factor, ok := strings.CutSuffix(rest, "x"); ok {
		rule.ratio, err = strconv.ParseFloat(factor, 64)
	} else {
		rule.limit, err = time.ParseDuration(rest)
	}
	if positive := rule.limit > 0 || rule.ratio > 0 && !math.IsInf(rule.ratio, 0); err != nil || !positive {
		return rule, errors.New("the limit must be a time such as 200us, or a ratio to the first file such as 1.2x")
	}
	return rule, nil
}

// Breaches returns a printable line for each figure that is above its limit or cannot be shown not to be.
// A time holds for every run, and a ratio for every run after the first.
func Breaches(runs []*result.Run, rules []Rule) []string {
	var breaches []string
	for _, run := range runs {
		if run.Interrupted && len(rules) > 0 {
			breaches = append(breaches, run.Label+": the run was interrupted")
		}
		if run.Failed && len(rules) > 0 {
			breaches = append(breaches, run.Label+": a measurement failed")
		}
	}
	lineups := lineUp(runs)
	for _, rule := range rules {
		covered := slices.DeleteFunc(slices.Clone(lineups), func(l lineup) bool { return !rule.covers(l) })
		if len(covered) == 0 {
			breaches = append(breaches, fmt.Sprintf("%s matches no latency of ours in any file", rule.text))
		}
		if rule.ratio > 0 && len(runs) < 2 {
			breaches = append(breaches, fmt.Sprintf("%s is a ratio to the first file, and there is no second", rule.text))
			continue
		}
		for _, l := range covered {
			breaches = append(breaches, rule.breaches(runs, l)...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(each(breaches, oneLine), func(breach string) (repeated bool) {
		repeated, seen[breach] = seen[breach], true
		return repeated
	})
}

func (r Rule) covers(l lineup) bool {
	inSuite := r.name == "" || r.name == l.Suite()
	return l.Peer == "" && !l.isRate() && (r.name == l.Name || inSuite && l.Kind == result.Whole)
}

func (r Rule) breaches(runs []*result.Run, l lineup) (breaches []string) {
	for i, m := range l.byRun {
		// A later run may measure more than the first did, but not less.
		if m == nil && l.byRun[0] == nil && r.name == "" && r.ratio == 0 {
			continue
		}
		subject := runs[i].Label + ": " + l.Name
		if lossy := withLosses(runs[i], m); lossy != nil {
			breaches = append(breaches, runs[i].Label+": "+lossy.Name+" "+losses(lossy))
		}
		if fault := r.fault(m, l.byRun[0], runs[0].Label); fault != "" {
			breaches = append(breaches, subject+" "+r.figure.name+" "+fault)
		}
	}
	return breaches
}

// fault says what is wrong with m's figure, if anything.
func (r Rule) fault(m, first *result.Measurement, firstLabel string) string {
	got, base := r.figure.of(m), r.figure.of(first)
	switch {
	case got.unknown != "":
		return "is unknown: " + got.unknown
	case r.ratio == 0 && got.value > float64(r.limit):
		return fmt.Sprintf("is %s%v, above %v", choose(got.atMost, "up to ", ""), time.Duration(got.value), r.limit)
	case r.ratio == 0 && got.value+float64(m.ClockError) > float64(r.limit):
		return fmt.Sprintf("is %v ± %v, which may be above %v", time.Duration(got.value), m.ClockError, r.limit)
	case r.ratio > 0 && m == first && got.atMost:
		return "is unknown: it lies among the overflows"
	case r.ratio > 0 && m != first && base.exact() && got.value > r.ratio*base.value*(1+1e-12):
		return fmt.Sprintf("is %s%v, above %g× the %v of %s", choose(got.atMost, "up to ", ""),
			time.Duration(got.value), r.ratio, time.Duration(base.value), firstLabel)
	}
	return ""
}

// withLosses returns m, or the whole that it is a stage of, if that lost samples.
func withLosses(run *result.Run, m *result.Measurement) *result.Measurement {
	if m != nil && m.Lost == 0 && m.Kind == result.Stage {
		m = run.Find(m.Parent(), "")
	}
	if m != nil && m.Lost > 0 {
		return m
	}
	return nil
}
