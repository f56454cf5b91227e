package worker

import (
	"context"
	"errors"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

const (
	// A round that has fallen behind may run this much over its time. What it has not started by then is lost.
	overtime = 2 * time.Second
	// The first sample is due this long after the word to begin, when the runner has gone back to sleep.
	leadTime = 20 * time.Millisecond
)

// Tick is one sample's turn, on the clock of rt.Now.
type Tick struct {
	Due, Began time.Duration
	// Since is the time from the start of the round to Due.
	Since time.Duration
}

// Pace calls step once for each period of the task's duration, or back to back if it has no period. It skips
// nothing: after a stall the samples that were due in it follow at once, each with its own due time, so the stall
// weighs as much as it would on a real sensor. Missed periods and unanswered samples are counted in m.
func (s *Session) Pace(ctx context.Context, m *result.Measurement, sleepUntil func(time.Duration), step func(Tick) error) error {
	start := rt.Now() + leadTime
	sleepUntil(start)
	for due, end := start+s.Period, start+s.Duration; due <= end && ctx.Err() == nil; due += s.Period {
		if s.Period > 0 {
			sleepUntil(due)
		}
		now := rt.Now()
		switch {
		case s.Period == 0:
			due = now
		case now > end+overtime:
			m.Lost += int64((end-due)/s.Period) + 1
			return nil
		case now >= due+s.Period:
			m.Missed++
		}
		if err := step(Tick{Due: due, Began: now, Since: due - start - s.Period}); err != nil {
			m.Lost += s.unanswered(ctx, due, end)
			return err
		}
	}
	return nil
}

// unanswered counts the samples from a failed one on: all that were left, or after an interrupt those overdue.
func (s *Session) unanswered(ctx context.Context, due, end time.Duration) int64 {
	interrupted := errors.Is(context.Cause(ctx), context.Canceled)
	switch {
	case interrupted && s.Period == 0:
		return 0
	case interrupted:
		return int64((min(rt.Now(), end+s.Period) - due) / s.Period)
	case s.Period == 0:
		return 1
	}
	return int64((end-due)/s.Period) + 1
}
