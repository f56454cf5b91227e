package role

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

const sharers = 100

// Shared has many clients, each with a connection and a spelling of its own, ask one periodic query. It measures from
// the statement's start to each client, and counts the server's executions.
var Shared = withAsker(queryRows, func(ctx context.Context, s *worker.Session, a *asker) error {
	subscriptions := make([]*sqlbusrt.Subscription, sharers)
	for i := range subscriptions {
		bus, err := connect(ctx, s)
		if err != nil {
			return err
		}
		defer bus.Close()
		sql := "SELECT now(6)," + strings.Repeat(" ", i) + "count(*) FROM " + topic + " WHERE _time < ?"
		if i%2 == 1 {
			sql = strings.ToLower(sql)
		}
		if subscriptions[i], err = bus.Subscribe(ctx, sql, a.timeOf(100), sqlbusrt.Every(s.Period)); err != nil {
			return err
		}
	}
	// Nothing else in this suite is a prepared statement.
	executions := func() (n int64, err error) {
		err = a.db.QueryRow("SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'").Scan(new(string), &n)
		return n, err
	}
	deliveries := s.NewRecorder("", result.Whole)
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	before, err := executions()
	began := time.Now()
	running, cancel := context.WithTimeout(ctx, s.Duration+s.Period/2)
	defer cancel()
	var mu sync.Mutex
	var reading sync.WaitGroup
	for _, results := range subscriptions {
		reading.Go(func() {
			failure := eachResult(running, results, func(rows *sqlbusrt.Rows, skipped int64) (err error) {
				var ran time.Time
				if rows.Next() {
					err = rows.Scan(&ran, new(int))
				}
				mu.Lock()
				defer mu.Unlock()
				if ran.After(began) {
					deliveries.Record(ran.Sub(began), time.Since(ran))
					deliveries.Lost += skipped
				}
				return err
			})
			mu.Lock()
			defer mu.Unlock()
			err = cmp.Or(err, failure)
		})
	}
	reading.Wait()
	after, countErr := executions()
	m := result.Rate(s.Name+"/executions", after-before, time.Since(began))
	m.Note = fmt.Sprintf("by the server's own count, for %d clients with a period of %v", sharers, s.Period)
	s.Outcome.Measurements = append(s.Outcome.Measurements, m)
	return cmp.Or(err, countErr)
})

// eachResult hands over results until ctx ends, with how many before each were missed.
func eachResult(ctx context.Context, results *sqlbusrt.Subscription, each func(rows *sqlbusrt.Rows, skipped int64) error) error {
	for last := int64(0); ; {
		rows, err := results.Next(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case inVain(err):
			continue
		case err != nil:
			return err
		}
		number := rows.Info().Number
		if err := each(rows, number-cmp.Or(last, number-1)-1); err != nil {
			return err
		}
		last = number
	}
}

// hardQuery is a periodic point query whose deadline is its period.
type hardQuery struct {
	*sqlbusrt.Subscription
	period time.Duration
}

func (a *asker) hardQuery(ctx context.Context, period time.Duration) (*hardQuery, error) {
	results, err := a.bus.Subscribe(ctx, pointQuery, a.timeOf(0), sqlbusrt.Every(period), sqlbusrt.Hard(period), sqlbusrt.Cost(period/4))
	return &hardQuery{results, period}, err
}

// watch counts the results from a time on until ctx ends, and as missed those that were late or never came.
func (h *hardQuery) watch(ctx context.Context, name string, from time.Duration) (*result.Measurement, error) {
	var kept, missed int64
	err := eachResult(ctx, h.Subscription, func(rows *sqlbusrt.Rows, skipped int64) error {
		if rt.Now() >= from {
			late := min(int64(rows.Info().Late), 1)
			kept, missed = kept+1-late, missed+skipped+late
		}
		return nil
	})
	m := result.Rate(name, kept, rt.Now()-from)
	m.Missed, m.Note = missed, fmt.Sprintf("results of a hard query with a period and deadline of %v", h.period)
	return m, err
}
