package role

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// With this many flushes under way the sensor waits, which the samples' times then include.
const maxFlushes = 2000

// Insert measures the time from a sample's due time until the sensor hears that it is durable, and that it is a row.
// It does not wait for one sample before it sends the next.
func Insert(ctx context.Context, s *worker.Session) error {
	p, err := newSensor(ctx, s)
	if err != nil {
		return err
	}
	defer p.bus.Close()
	alarm, err := rt.NewAlarm()
	if err != nil {
		return err
	}
	defer alarm.Close()
	durable, visible := s.NewRecorder("durable", result.Whole), s.NewRecorder("visible", result.Whole)
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	// The slowest samples are the ones still under way at a stop, so they are waited for.
	flushing, cancel := withPatience(context.WithoutCancel(ctx), s)
	defer cancel()
	var flushes sync.WaitGroup
	var mu sync.Mutex
	var failure error
	slots := make(chan struct{}, maxFlushes)
	follow := func(t worker.Tick, flush func(context.Context) error, r *result.Recorder) {
		slots <- struct{}{}
		flushes.Go(func() {
			err := flush(flushing)
			took := rt.Now() - t.Due
			mu.Lock()
			defer mu.Unlock()
			if <-slots; err == nil {
				r.Record(t.Since, took)
			} else {
				r.Lost, failure = r.Lost+1, cmp.Or(failure, err)
			}
		})
	}
	var tally result.Measurement
	err = s.Pace(ctx, &tally, alarm.SleepUntil, func(t worker.Tick) error {
		if err := p.write(time.Now()); err != nil {
			return err
		}
		follow(t, p.Flush, durable)
		follow(t, p.FlushVisible, visible)
		runtime.Gosched() // a flush waits for what was written when it started
		return flushing.Err()
	})
	flushes.Wait()
	missing, countErr := p.missingRows(flushing)
	visible.Lost = max(visible.Lost, missing)
	for _, r := range []*result.Recorder{durable, visible} {
		r.Lost, r.Missed = r.Lost+tally.Lost, tally.Missed
	}
	return cmp.Or(failure, err, countErr)
}
