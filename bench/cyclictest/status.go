package cyclictest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The widths of fields in a status line. The latest time is the only sign of -N in cyclictest's text.
const (
	latestWidthMicro = 5
	latestWidthNano  = 8
	maxWidth         = 8
)

var (
	statusStart = regexp.MustCompile(`^T:\s*\d+\s*\(`)
	statusLine  = regexp.MustCompile(`^T:\s*(\d+)\s*\(\s*(\d+)\).*?\bI:\s*(\d+)\s+C:\s*(\d+)\s+` +
		`Min:\s*(-?\d+)\s+Act:(\s*-?\d+)\s+Avg:\s*(-?\d+)\s+Max:(\s*-?\d+)(\s|$)`)
)

// status is the last that the T: lines said. Without -q they are printed again and again.
type status struct {
	threads []thread
	ids     []int64
	next    int // the thread whose line is due
	unit    time.Duration
}

func (s *status) read(line string, unended bool) error {
	fields := statusLine.FindStringSubmatch(line)
	if padded := strings.Contains(line, "  "); unended && (fields == nil || padded && len(fields[8]) < maxWidth) {
		return errCutShort
	}
	if fields == nil || strings.Count(line, "Max:") > 1 {
		return errors.New("the T: line is damaged")
	}
	var n [8]int64
	for i := range n {
		var err error
		if n[i], err = strconv.ParseInt(strings.TrimSpace(fields[i+1]), 10, 64); err != nil {
			return fmt.Errorf("%.40q is not a count or a time", fields[i+1])
		}
	}
	s.noteUnit(fields[6])
	return s.update(n[0], n[1], thread{period: time.Duration(n[2]) * time.Microsecond, count: n[3], min: n[4], mean: float64(n[6]), max: n[7]})
}

func (s *status) noteUnit(latest string) {
	switch {
	case len(latest) == latestWidthNano && strings.HasPrefix(latest, " "):
		s.unit = time.Nanosecond
	case len(latest) == latestWidthMicro && strings.HasPrefix(latest, "  "):
		s.unit = time.Microsecond
	}
}

func (s *status) update(index, id int64, t thread) error {
	if index != 0 && index != int64(s.next) {
		return fmt.Errorf("the T: line of thread %d is missing", s.next)
	}
	if s.next = int(index) + 1; s.next > len(s.threads) {
		s.threads, s.ids = append(s.threads, thread{}), append(s.ids, 0)
	}
	// A thread's id is 0 until it has started.
	if s.ids[index] != 0 && s.ids[index] != id || t.count < s.threads[index].count {
		return errTwoRuns
	}
	s.threads[index], s.ids[index] = t, id
	return nil
}

func (s *status) complete() error {
	if s.next != len(s.threads) {
		return fmt.Errorf("%w: the last T: line of thread %d is missing", errCutShort, s.next)
	}
	return nil
}

// leadsTo checks that the status lines, if any, are of the run that ended with these threads, and gives them their periods.
func (s *status) leadsTo(final []thread) error {
	for i, t := range s.threads {
		if len(final) != len(s.threads) || t.count > final[i].count || t.max > final[i].max {
			return errors.New("its T: lines and its histogram are of different runs: put each run in a file of its own")
		}
		final[i].period = t.period
	}
	return nil
}
