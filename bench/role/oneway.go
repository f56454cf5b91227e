package role

import (
	"context"
	"errors"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// oneWay is a sensor whose samples a collector beside ingest measures.
type oneWay struct {
	*sensor
	clock *recorderClock
	// origin turns a time of rt.Now into one since 1970 on the recorder's machine.
	origin time.Duration
}

func (o *oneWay) stamp(t time.Duration) int64 { return int64(o.origin + t) }

// paceOneWay writes each sample with the time at which it was due, and then calls after.
func paceOneWay(ctx context.Context, s *worker.Session, after func(context.Context, *oneWay, worker.Tick) error) error {
	var o oneWay
	var err error
	if o.clock, err = newRecorderClock(s); err != nil {
		return err
	}
	defer o.clock.close()
	if o.sensor, err = newSensor(ctx, s); err != nil {
		return err
	}
	defer o.bus.Close()
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	if err := o.clock.settle(ctx); err != nil {
		return err
	}
	running, cancel := withPatience(ctx, s)
	defer cancel()
	var tally result.Measurement
	epoch := followEpoch(followEpoch(0))
	err = s.Pace(running, &tally, rt.SleepUntil, func(t worker.Tick) error {
		o.origin = epoch + o.clock.use(int64(epoch+t.Began))
		if err := o.write(time.Unix(0, o.stamp(t.Due))); err != nil {
			return err
		}
		if err := after(running, &o, t); err != nil {
			return err
		}
		tally.Count++
		o.clock.follow()
		epoch = followEpoch(epoch)
		return nil
	})
	s.Outcome.Due, s.Outcome.Missed = tally.Count+tally.Lost, tally.Missed
	// Once the samples are durable, ingest has reported them all.
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return errors.Join(err, o.Flush(finishing))
}

// readEpoch returns the wall clock's time at rt.Now's zero, and how far off that may be.
func readEpoch() (epoch, bound time.Duration) {
	before := rt.Now()
	wall := time.Duration(time.Now().UnixNano())
	after := rt.Now()
	return wall - (before+after)/2, (after - before) / 2
}

// followEpoch keeps the epoch unless the wall clock has been stepped, or a reading shows it to be off.
func followEpoch(epoch time.Duration) time.Duration {
	read, bound := readEpoch()
	return min(max(epoch, read-bound), read+bound)
}

// Sensor sends paced samples for CollectIngest.
func Sensor(ctx context.Context, s *worker.Session) error {
	return paceOneWay(ctx, s, func(context.Context, *oneWay, worker.Tick) error { return nil })
}

// Client follows each sample to a SQL answer, and tells CollectPipeline when it passed each point.
func Client(ctx context.Context, s *worker.Session) error {
	return paceOneWay(ctx, s, func(ctx context.Context, o *oneWay, t worker.Tick) error {
		if err := o.Flush(ctx); err != nil {
			return err
		}
		durable := rt.Now()
		if err := o.FlushVisible(ctx); err != nil {
			return err
		}
		visible := rt.Now()
		if err := o.expect(ctx, o.value.Seq, "SELECT seq FROM "+topic+" ORDER BY _time DESC LIMIT 1"); err != nil {
			return err
		}
		o.clock.send(note{stampsNote, int64(o.value.Seq), o.stamp(t.Began), o.stamp(durable), o.stamp(visible), o.stamp(rt.Now())}, o.clock.collector)
		return nil
	})
}
