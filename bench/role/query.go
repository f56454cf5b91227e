package role

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

const (
	queryRows  = 10000
	queryBytes = 16 << 20
)

// Query measures one-off queries over the bus, each for the sample of a random time, and checks their answers.
func Query(ctx context.Context, s *worker.Session) error {
	p, err := newSensor(ctx, s, sqlbusrt.Lossless())
	if err != nil {
		return err
	}
	defer p.bus.Close()
	start, rows := time.Now().Truncate(time.Second), uint32(min(queryRows, queryBytes/s.Size+1))
	timeOf := func(seq uint32) time.Time { return start.Add(time.Duration(seq) * time.Millisecond) }
	for range rows {
		if err := p.write(timeOf(p.value.Seq + 1)); err != nil {
			return err
		}
	}
	random := rand.New(rand.NewPCG(1, 1)) // every run asks the same
	ask := func(ctx context.Context) error {
		seq := warmUps + 1 + random.Uint32N(rows)
		return p.expect(ctx, seq, "SELECT seq FROM "+topic+" WHERE _time = ?", timeOf(seq))
	}
	// The first query also finds the service.
	if err := errors.Join(p.FlushVisible(ctx), ask(ctx)); err != nil {
		return err
	}
	answers := s.NewRecorder("", result.Whole)
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	ctx, cancel := withPatience(ctx, s)
	defer cancel()
	return s.Pace(ctx, &answers.Measurement, rt.SleepUntil, func(t worker.Tick) error {
		err := ask(ctx)
		if err == nil {
			answers.Record(t.Since, rt.Now()-t.Due)
		}
		return err
	})
}
