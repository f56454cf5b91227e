package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"

	servicelink "github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

// Streams may need many connections for a while, which are not worth keeping.
const mostIdle = 32

// Reader runs SQL for clients of the bus, under an account that can only read. It is safe for concurrent use.
type Reader struct {
	Account Account
	// OnConnect, unless nil, gets the id of each new connection's thread in the server, where that tells it.
	// What it returns is closed with the connection.
	OnConnect func(thread int) io.Closer

	dialer dialer

	mu     sync.Mutex
	idle   []*link
	closed bool
}

// Account is a Reader's login.
type Account struct{ User, Password string }

// Statement is SQL that Check has passed.
type Statement struct {
	SQL string
	// Each of Args is nil, an int64, uint64, float64, bool, string, []byte or time.Time.
	Args []any
	// Memory is what it may use for sorting, grouping and joining. At 0 it makes no difference.
	Memory int64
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
	if !hasCode(err, codeAccessDenied, codeSchemaDenied, codeNoPasswordDenied, codePluginMissing) {
		return r, err
	}
	if err := createAccount(ctx, owner, account); err != nil {
		return nil, err
	}
	return openReader(ctx, account)
}

// NewReader returns a reader for a real-time process, with another one's account. It connects when it is first used.
func NewReader(t Target, a Account) (*Reader, error) {
	if t.QueryDSN != "" {
		t.DSN = t.QueryDSN
	}
	config, err := t.config()
	if err != nil {
		return nil, err
	}
	config.User, config.Passwd = a.User, a.Password
	dial := config.DialFunc
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return servicelink.Quiet(conn), nil
	}
	return newReader(config)
}

func newReader(config *mysql.Config) (*Reader, error) {
	if err := config.Apply(fixedMode); err != nil {
		return nil, err
	}
	dialer, err := newDialer(config)
	return &Reader{Account: Account{config.User, config.Passwd}, dialer: dialer}, err
}

func openReader(ctx context.Context, config *mysql.Config) (*Reader, error) {
	r, err := newReader(config)
	if err != nil {
		return nil, err
	}
	if err := r.dialer.killer.PingContext(ctx); err != nil {
		return nil, errors.Join(failed("connect to the database", err), r.Close())
	}
	return r, nil
}

// Check describes one SELECT, or its EXPLAIN, and refuses anything else.
func (r *Reader) Check(ctx context.Context, sql string) (*guard.Description, error) {
	description, refusal := guard.Check(sql)
	if !errors.Is(refusal, guard.ErrSyntax) {
		return description, refusal
	}
	l, err := r.dial(ctx)
	if err != nil {
		return nil, err
	}
	// Preparing gets the server's opinion without running anything; closing drops what was prepared.
	defer l.close()
	if _, err := l.conn.PrepareContext(ctx, sql); isFromServer(err) {
		return nil, translate(err)
	}
	return nil, refusal
}

// Run streams a statement's result to sink. When ctx ends or the sink fails, the statement is stopped in the server.
// The server's errors are of type *Error.
func (r *Reader) Run(ctx context.Context, s Statement, sink Sink) error {
	values, err := bind(s.Args)
	if err != nil {
		return err
	}
	// A connection that the server closed while it was idle looks like one that was killed under the statement.
	// Only a new one tells them apart, so the statement gets one more try, there.
	if l := r.takeIdle(); l != nil {
		if begun, err := r.runOn(ctx, l, s, values, sink); begun || !isBroken(err) {
			return err
		}
		r.dropIdle() // after a restart they are all stale
	}
	l, err := r.dial(ctx)
	if err == nil {
		_, err = r.runOn(ctx, l, s, values, sink)
	}
	return err
}

func (r *Reader) runOn(ctx context.Context, l *link, s Statement, values []driver.NamedValue, sink Sink) (begun bool, err error) {
	defer r.giveBack(l)
	if s.Memory != 0 && s.Memory != l.memory {
		const block = 64 << 10 // the server refuses a size that it would have to round
		// A statement often has a temporary table and a sort at once, and seldom a join buffer besides.
		limits := fmt.Sprintf("SET tmp_table_size = %[1]d, max_heap_table_size = %[1]d, sort_buffer_size = %[2]d, join_buffer_size = %[2]d",
			s.Memory*3/4&^(block-1), s.Memory/8&^(block-1))
		if _, err := l.conn.ExecContext(ctx, limits, nil); err != nil {
			l.close()
			return false, translate(err)
		}
		l.memory = s.Memory
	}
	return l.run(ctx, s.SQL, values, sink)
}

// Select is Check and Run.
func (r *Reader) Select(ctx context.Context, sql string, args []any, sink Sink) error {
	if _, err := r.Check(ctx, sql); err != nil {
		return err
	}
	return r.Run(ctx, Statement{SQL: sql, Args: args}, sink)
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

func (r *Reader) dial(ctx context.Context) (*link, error) {
	l, err := r.dialer.dial(ctx)
	if err != nil {
		return nil, err
	}
	// A second fence, for a configured account that may do more than it should.
	if _, err := l.conn.ExecContext(ctx, "SET SESSION TRANSACTION READ ONLY", nil); err != nil {
		l.close()
		return nil, translate(err)
	}
	if r.OnConnect != nil {
		if thread, err := l.number(ctx, "SELECT tid FROM information_schema.processlist WHERE id = CONNECTION_ID()"); err == nil {
			l.favour = r.OnConnect(int(thread))
		}
	}
	return l, nil
}

func (r *Reader) takeIdle() (l *link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.idle) - 1; last >= 0 {
		l, r.idle = r.idle[last], r.idle[:last]
	}
	return l
}

func (r *Reader) giveBack(l *link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || len(r.idle) >= mostIdle {
		l.close()
	} else if l.conn != nil {
		r.idle = append(r.idle, l)
	}
}

func (r *Reader) dropIdle() {
	for l := r.takeIdle(); l != nil; l = r.takeIdle() {
		l.close()
	}
}

// Close closes the idle connections, and the others as their statements end.
func (r *Reader) Close() error {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.dropIdle()
	return r.dialer.killer.Close()
}
