package role

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

const (
	queryRows  = 10000
	pointQuery = "SELECT seq FROM " + topic + " WHERE _time = ?"
)

// errWrong marks a step that ended, but not as it should have. It is counted as lost.
var errWrong = errors.New("wrong")

// timeSteps paces and times a step, after one that is not timed.
func timeSteps(ctx context.Context, s *worker.Session, step func(context.Context) error) error {
	if err := step(ctx); err != nil && !errors.Is(err, errWrong) {
		return err
	}
	times := s.NewRecorder("", result.Whole)
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	ctx, cancel := withPatience(ctx, s)
	defer cancel()
	return s.Pace(ctx, &times.Measurement, rt.SleepUntil, func(t worker.Tick) error {
		err := step(ctx)
		if err == nil {
			times.Record(t.Since, rt.Now()-t.Due)
		} else if errors.Is(err, errWrong) {
			times.Lost, err = times.Lost+1, nil
		}
		return err
	})
}

// withAsker makes a role of a step that needs a table of so many rows.
func withAsker(rows int, step func(context.Context, *worker.Session, *asker) error) worker.Role {
	return func(ctx context.Context, s *worker.Session) error {
		a, err := newAsker(ctx, s, rows)
		if err != nil {
			return err
		}
		defer a.close()
		return step(ctx, s, a)
	}
}

// seeded makes every run ask the same.
func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// Query measures one-off queries, each for the sample of a random time, and checks their answers.
var Query = withAsker(queryRows, func(ctx context.Context, s *worker.Session, a *asker) error {
	q, err := a.question(ctx, pointQuery)
	if err != nil {
		return err
	}
	random := seeded()
	return timeSteps(ctx, s, func(ctx context.Context) error {
		row := random.Uint32N(a.rows)
		seq, err := q.ask(ctx, 0, a.timeOf(row))
		if err == nil && seq != int64(a.seqOf(row)) {
			err = fmt.Errorf("%s answered %d in place of %d", pointQuery, seq, a.seqOf(row))
		}
		return err
	})
})

// FirmDeadline measures how long SLEEP(5) takes to fail with a firm deadline of 100 ms. One that is still in the
// process list then is lost.
var FirmDeadline = withAsker(0, func(ctx context.Context, s *worker.Session, a *asker) error {
	seconds := 5.0
	return timeSteps(ctx, s, func(ctx context.Context) error {
		// The very same query would soon be refused at once.
		seconds += 0.001
		if _, err := a.number(ctx, "SELECT SLEEP(?)", seconds, sqlbusrt.Firm(100*time.Millisecond)); !errors.Is(err, sqlbusrt.ErrDeadline) {
			return fmt.Errorf("it did not fail for its deadline, but with: %w", err)
		}
		sleeping, err := a.number(ctx, "SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'SELECT SLEEP%'")
		if sleeping > 0 {
			return errWrong
		}
		return err
	})
})

// Event measures from a sample to the event that a trigger makes of it.
var Event = withAsker(0, func(ctx context.Context, s *worker.Session, a *asker) error {
	_, err := a.db.ExecContext(ctx, "CREATE TRIGGER tell AFTER INSERT ON "+topic+" FOR EACH ROW CALL sqlbus_emit('told', CONCAT(NEW.seq))")
	if err != nil {
		return err
	}
	events, err := a.bus.Events(ctx, "told", sqlbusrt.FromNow)
	if err != nil {
		return err
	}
	return timeSteps(ctx, s, func(ctx context.Context) error {
		if err := a.write(time.Now()); err != nil {
			return err
		}
		event, err := events.Next(ctx)
		if err == nil && string(event.Payload) != fmt.Sprint(a.value.Seq) {
			err = fmt.Errorf("the sample %d brought the event %s", a.value.Seq, event.Payload)
		}
		return err
	})
})

// Commit is the peer of Event: one row inserted, and durably committed, straight in the database.
var Commit = withAsker(0, func(ctx context.Context, s *worker.Session, a *asker) error {
	if _, err := a.db.ExecContext(ctx, "CREATE TABLE bare (id INT AUTO_INCREMENT PRIMARY KEY)"); err != nil {
		return err
	}
	return timeSteps(ctx, s, func(context.Context) error {
		_, err := a.db.Exec("INSERT INTO bare VALUES ()")
		return err
	})
})
