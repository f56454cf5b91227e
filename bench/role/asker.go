package role

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// openDatabase goes straight to the scratch recorder's database, as its administrator.
func openDatabase(s *worker.Session, connections int) (*sql.DB, error) {
	connector, err := mysql.NewConnector(mariadb.Config(state.Dir(s.Recorder)))
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}

// asker has a filled table, and asks over the bus or, if the task has a pool, straight through that.
type asker struct {
	*sensor
	db    *sql.DB       // nil on the far machine
	pool  chan struct{} // nil over the bus
	start time.Time
	rows  uint32
}

// The value of keyval, by which queries group, goes round this many.
const groups = 1000

func newAsker(ctx context.Context, s *worker.Session, rows int) (*asker, error) {
	const mostBytes = 64 << 20
	p, err := newSensor(ctx, s, sqlbusrt.Lossless())
	if err != nil {
		return nil, err
	}
	a := &asker{sensor: p, rows: uint32(min(rows, mostBytes/s.Size+1))}
	if s.Pool > 0 {
		a.pool = make(chan struct{}, s.Pool)
	}
	a.start = time.Now().Add(-time.Hour).Truncate(time.Second)
	for i := uint32(0); i < a.rows && err == nil; i++ {
		p.value.Keyval = i % groups
		err = p.write(a.timeOf(i))
	}
	if err = errors.Join(err, p.FlushVisible(ctx)); err == nil && s.Recorder != "" {
		a.db, err = openDatabase(s, max(s.Pool, 1))
	}
	if err != nil {
		return nil, errors.Join(err, p.bus.Close())
	}
	return a, nil
}

func (a *asker) timeOf(row uint32) time.Time {
	return a.start.Add(time.Duration(row) * time.Millisecond)
}

func (a *asker) seqOf(row uint32) uint32 { return warmUps + 1 + row }

func (a *asker) close() {
	if _ = a.bus.Close(); a.db != nil { // the scratch recorder is thrown away
		_ = a.db.Close()
	}
}

// question is a query whose answer is one number.
type question struct {
	*asker
	sql      string
	prepared *sql.Stmt
}

func (a *asker) question(ctx context.Context, text string) (q *question, err error) {
	if q = (&question{asker: a, sql: text}); a.db != nil {
		q.prepared, err = a.db.PrepareContext(ctx, text)
	}
	return q, err
}

// ask has a firm deadline, unless that is 0. Asked directly, it waits for a connection until then; a statement that has
// begun runs to its end, since hanging up would not stop it.
func (q *question) ask(ctx context.Context, deadline time.Duration, args ...any) (n int64, err error) {
	if q.pool == nil {
		if deadline > 0 {
			args = append(args, sqlbusrt.Firm(deadline))
		}
		return q.number(ctx, q.sql, args...)
	}
	if deadline > 0 {
		select {
		case q.pool <- struct{}{}:
			defer func() { <-q.pool }()
		case <-time.After(deadline):
			return 0, sqlbusrt.ErrDeadline
		}
	}
	err = q.prepared.QueryRow(args...).Scan(&n)
	return n, err
}

// cost is the shortest of some direct runs, or what the race's first turn found at this point.
func (q *question) cost(ctx context.Context, s *worker.Session, args ...any) (least time.Duration, err error) {
	for i := 0; i < 20 && err == nil; i++ {
		start := time.Now()
		err = q.prepared.QueryRowContext(ctx, args...).Scan(new(int64))
		least = min(cmp.Or(least, time.Hour), time.Since(start))
	}
	if point := len(s.Outcome.Costs); point < len(s.Costs) {
		least = s.Costs[point]
	}
	s.Outcome.Costs = append(s.Outcome.Costs, least)
	return least, err
}

// inVain reports whether an error only says that an answer could not be on time.
func inVain(err error) bool {
	return errors.Is(err, sqlbusrt.ErrDeadline) || errors.Is(err, sqlbusrt.ErrRefused)
}
