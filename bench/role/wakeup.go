package role

import (
	"context"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// Timer measures how late a sleep on one CPU ends.
func Timer(ctx context.Context, s *worker.Session) error {
	lateness := s.NewRecorder("", result.Thread)
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	return s.Pace(ctx, &lateness.Measurement, rt.SleepUntil, func(t worker.Tick) error {
		lateness.Record(t.Since, t.Began-t.Due)
		return nil
	})
}
