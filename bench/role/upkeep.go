package role

import (
	"cmp"
	"context"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

// Fed is the topic of Feed, for which the suite's recorder keeps rollups and a short retention.
const Fed = "fed"

// Feed gives upkeep 20,000 rows a second to work on, and measures how many it has rolled up.
func Feed(ctx context.Context, s *worker.Session) error {
	const burst, every = 200, 10 * time.Millisecond
	bus, err := connect(ctx, s)
	if err != nil {
		return err
	}
	defer bus.Close()
	p := sensor{bus: bus, value: perf.Sized(s.Size)}
	if p.writer, err = sqlbusrt.NewWriter[perf.KeyedSeq](bus, Fed); err != nil {
		return err
	}
	rolledUp := func() (int64, error) {
		return p.number(context.WithoutCancel(ctx), "SELECT coalesce(sum(_count), 0) FROM "+Fed+"_1s")
	}
	err = p.write(time.Now())
	for waiting := true; waiting && err == nil; err = ctx.Err() {
		time.Sleep(10 * every)
		_, missing := rolledUp()
		waiting = missing != nil
	}
	if err = cmp.Or(err, s.Begin(ctx, 0)); err != nil {
		return err
	}
	start := time.Now()
	for tick := time.Tick(every); err == nil && ctx.Err() == nil; <-tick {
		for i := 0; i < burst && err == nil; i++ {
			p.value.Keyval = p.value.Seq % groups
			err = p.write(time.Now())
		}
	}
	took := time.Since(start)
	count, countErr := rolledUp()
	s.Outcome.Measurements = append(s.Outcome.Measurements, result.Rate(s.Name+"/rolled-up", count, took))
	return cmp.Or(err, countErr)
}
