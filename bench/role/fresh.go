package role

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// AfterFlush measures from a sample to another client's answer, asked for once the sample is durable. An answer
// without the sample is lost.
func AfterFlush(timing ...any) worker.Role {
	return withAsker(0, func(ctx context.Context, s *worker.Session, a *asker) error {
		bus, err := connect(ctx, s)
		if err != nil {
			return err
		}
		defer bus.Close()
		other := sensor{bus: bus}
		return timeSteps(ctx, s, func(ctx context.Context) error {
			if err := cmp.Or(a.write(time.Now()), a.Flush(ctx)); err != nil {
				return err
			}
			seq, err := other.number(ctx, "SELECT seq FROM "+topic+" ORDER BY _time DESC LIMIT 1", timing...)
			if err == nil && seq != int64(a.value.Seq) {
				return errWrong
			}
			return err
		})
	})
}

// Newest measures asking for the newest sample of one of a thousand keys, from memory or else by SQL.
func Newest(fromMemory bool) worker.Role {
	return withAsker(queryRows, func(ctx context.Context, s *worker.Session, a *asker) error {
		random := seeded()
		ask := func(ctx context.Context, key uint32) (err error) {
			var rows *sqlbusrt.Rows
			if fromMemory {
				rows, err = a.bus.Latest(ctx, topic, key)
			} else {
				rows, err = a.bus.Query(ctx, "SELECT seq, keyval, baggage, _time FROM "+topic+" WHERE keyval = ? ORDER BY _time DESC LIMIT 1", key)
			}
			if err != nil {
				return err
			}
			defer rows.Close()
			if want := fmt.Sprint(a.seqOf(key + (a.rows-1-key)/groups*groups)); !rows.Next() || string(rows.Values()[0]) != want {
				return errors.Join(rows.Err(), fmt.Errorf("the key %d did not give the sample %s", key, want))
			}
			return nil
		}
		keys := min(groups, a.rows)
		for key := range keys {
			if err := ask(ctx, key); err != nil {
				return err
			}
		}
		return timeSteps(ctx, s, func(ctx context.Context) error { return ask(ctx, random.Uint32N(keys)) })
	})
}

// The suite's recorder declares two views. One is read ten times for each update, and the other the other way round.
const (
	OftenRead    = "often_read"
	OftenUpdated = "often_updated"
	// ViewSQL joins a view's own topic with the filled table.
	ViewSQL = "SELECT (SELECT max(seq) FROM %s) + (SELECT 0 * sum(seq) FROM " + topic + ")"
)

// Views measures reading the two views, and checks that each answer has the last update.
var Views = withAsker(5*queryRows, func(ctx context.Context, s *worker.Session, a *asker) error {
	views := []struct {
		name                   string
		readEvery, updateEvery int
		*sensor
		times *result.Recorder
	}{{name: OftenRead, readEvery: 1, updateEvery: 10}, {name: OftenUpdated, readEvery: 10, updateEvery: 1}}
	for i := range views {
		v := &views[i]
		w, err := sqlbusrt.NewWriter[perf.KeyedSeq](a.bus, v.name)
		if err != nil {
			return err
		}
		v.sensor, v.times = &sensor{bus: a.bus, writer: w}, s.NewRecorder(v.name, result.Whole)
		if err := cmp.Or(v.write(time.Now()), v.FlushVisible(ctx)); err != nil {
			return err
		}
	}
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	ctx, cancel := withPatience(ctx, s)
	defer cancel()
	tick := -1
	return s.Pace(ctx, &views[0].times.Measurement, rt.SleepUntil, func(t worker.Tick) error {
		tick++
		for _, v := range views {
			if start := rt.Now(); tick%v.readEvery == 0 {
				if err := v.expect(ctx, v.value.Seq, v.name); err != nil {
					return err
				}
				v.times.Record(t.Since, rt.Now()-start)
			}
		}
		for _, v := range views {
			if tick%v.updateEvery == v.updateEvery/2 {
				if err := cmp.Or(v.write(time.Now()), v.FlushVisible(ctx)); err != nil {
					return err
				}
			}
		}
		return nil
	})
})
