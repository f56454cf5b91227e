package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

const readerConnections = 16

// Reader runs SQL for clients of the bus, under an account that can only read. It is safe for concurrent use.
type Reader struct {
	dialer dialer
	slots  chan struct{} // one for each running statement

	mu     sync.Mutex
	idle   []*link
	closed bool
}

// OpenReader connects with t.QueryDSN, or else with an account of its own that it creates on first use.
func OpenReader(ctx context.Context, t Target) (*Reader, error) {
	if t.QueryDSN != "" {
		config, err := parseDSN("query_dsn", t.QueryDSN)
		if err != nil {
			return nil, err
		}
		return openReader(ctx, config)
	}
	owner, err := t.config()
	if err != nil {
		return nil, err
	}
	account, err := readAccount(t.Dir, owner)
	if err != nil {
		return nil, err
	}
	r, err := openReader(ctx, account)
	if !hasCode(err, codeAccessDenied, codeSchemaDenied, codeNoPasswordDenied) {
		return r, err
	}
	if err := createAccount(ctx, owner, account); err != nil {
		return nil, err
	}
	return openReader(ctx, account)
}

func openReader(ctx context.Context, config *mysql.Config) (*Reader, error) {
	if err := config.Apply(fixedMode); err != nil {
		return nil, err
	}
	dialer, err := newDialer(config)
	if err != nil {
		return nil, err
	}
	r := &Reader{dialer: dialer, slots: make(chan struct{}, readerConnections)}
	if err := dialer.killer.PingContext(ctx); err != nil {
		return nil, errors.Join(failed("connect to the database", err), r.Close())
	}
	return r, nil
}

// Select streams the result of one SELECT, or its EXPLAIN, to sink, and refuses anything else. Each of
// args is nil, an int64, uint64, float64, bool, string, []byte or time.Time. When ctx ends or the sink
// fails, the statement is stopped in the server. The server's errors are of type *Error.
func (r *Reader) Select(ctx context.Context, sql string, args []any, sink Sink) error {
	refusal := guard.Check(sql)
	if refusal != nil && !errors.Is(refusal, guard.ErrSyntax) {
		return refusal
	}
	values, err := bind(args)
	if err != nil {
		return err
	}
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	l, err := r.take(ctx)
	if err != nil {
		return err
	}
	if refusal != nil {
		// Preparing gets the server's opinion without running anything; closing drops what was prepared.
		defer l.close()
		if _, err := l.conn.PrepareContext(ctx, sql); isFromServer(err) {
			return translate(err)
		}
		return refusal
	}
	defer r.giveBack(l)
	_, err = l.run(ctx, sql, values, sink)
	return err
}

func bind(args []any) ([]driver.NamedValue, error) {
	values := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		switch arg.(type) {
		case nil, int64, uint64, float64, bool, string, []byte, time.Time:
			values[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
		default:
			return nil, fmt.Errorf("parameter %d has the unsupported type %T", i+1, arg)
		}
	}
	return values, nil
}

func (r *Reader) take(ctx context.Context) (*link, error) {
	if l := r.takeIdle(ctx); l != nil {
		return l, nil
	}
	l, err := r.dialer.dial(ctx)
	if err != nil {
		return nil, err
	}
	// A second fence, for a configured account that may do more than it should.
	if _, err := l.conn.ExecContext(ctx, "SET SESSION TRANSACTION READ ONLY", nil); err != nil {
		l.close()
		return nil, translate(err)
	}
	return l, nil
}

func (r *Reader) takeIdle(ctx context.Context) *link {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.idle) > 0 {
		l := r.idle[len(r.idle)-1]
		r.idle = r.idle[:len(r.idle)-1]
		if l.alive(ctx) {
			return l
		}
	}
	return nil
}

func (r *Reader) giveBack(l *link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		l.close()
	} else if l.conn != nil {
		r.idle = append(r.idle, l)
	}
}

// Close closes the idle connections, and the others as their statements end.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.idle {
		l.close()
	}
	r.idle, r.closed = nil, true
	return r.dialer.killer.Close()
}
