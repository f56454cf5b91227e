package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/go-sql-driver/mysql"
)

const (
	killTimeout = 2 * time.Second
	// A link keeps this many statements prepared, if they are no longer than this.
	mostPrepared, longestKept = 64, 8 << 10
)

// driverConn is what the driver's connections can do. Users' statements bypass database/sql, which hides
// the connection that a statement runs on and drains a result that is abandoned.
type driverConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.QueryerContext
	driver.ExecerContext
}

// dialer opens links for one account and stops their statements.
type dialer struct {
	connector driver.Connector
	killer    *sql.DB // one reserved connection
}

// link is a connection whose statement can be stopped in the server.
type link struct {
	conn   driverConn // nil once closed
	id     int64
	killer *sql.DB

	prepared map[string]driver.Stmt
	memory   int64 // what its limits were last set for
	favour   io.Closer
}

func newDialer(config *mysql.Config) (dialer, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return dialer{}, err
	}
	killer := sql.OpenDB(connector)
	killer.SetMaxOpenConns(1)
	return dialer{connector: connector, killer: killer}, nil
}

func (d dialer) dial(ctx context.Context) (*link, error) {
	conn, err := d.connector.Connect(ctx)
	if err != nil {
		return nil, failed("connect to the database", err)
	}
	l := &link{conn: conn.(driverConn), killer: d.killer, prepared: map[string]driver.Stmt{}}
	if l.id, err = l.number(ctx, "SELECT CAST(CONNECTION_ID() AS SIGNED)"); err != nil {
		l.close()
		return nil, failed("connect to the database", err)
	}
	return l, nil
}

// number runs a query that selects one signed integer.
func (l *link) number(ctx context.Context, query string) (int64, error) {
	rows, err := l.conn.QueryContext(ctx, query, nil)
	if err != nil {
		return 0, err
	}
	var row [1]driver.Value
	err = errors.Join(rows.Next(row[:]), rows.Close())
	n, _ := row[0].(int64)
	return n, err
}

// run streams a statement's results to sink. If ctx ends or the sink fails, it stops the statement in the
// server and closes the link.
func (l *link) run(ctx context.Context, statement string, args []driver.NamedValue, sink Sink) (found bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	killed := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() { l.kill(); close(killed) })
	found, err = l.stream(ctx, statement, args, sink)
	if !disarm() {
		<-killed
		l.close()
		if err != nil {
			err = ctx.Err()
		}
	} else if isBroken(err) {
		l.close() // if the server has restarted, its id is now somebody else's
	} else if err != nil && !isFromServer(err) {
		l.kill()
		l.close()
	}
	return found, translate(err)
}

func isBroken(err error) bool {
	return errors.Is(err, driver.ErrBadConn) || errors.Is(err, mysql.ErrInvalidConn)
}

// isFromServer reports whether err ended the statement in good order.
func isFromServer(err error) bool {
	_, ok := errors.AsType[*mysql.MySQLError](err)
	return ok
}

func (l *link) stream(ctx context.Context, statement string, args []driver.NamedValue, sink Sink) (bool, error) {
	var rows driver.Rows
	var err error
	if len(args) == 0 {
		rows, err = l.conn.QueryContext(ctx, statement, nil)
	} else {
		var prepared driver.Stmt
		if prepared, err = l.prepare(ctx, statement); err != nil {
			return false, err
		}
		if prepared.NumInput() != len(args) {
			return false, fmt.Errorf("the query has %d parameters but %d values were given", prepared.NumInput(), len(args))
		}
		rows, err = prepared.(driver.StmtQueryContext).QueryContext(ctx, args)
	}
	if err != nil {
		return false, err
	}
	found, err := deliver(ctx, rows.(resultRows), sink)
	if isFromServer(err) {
		_ = rows.Close() // nothing is left to read, but the driver still watches ctx
	}
	return found, err
}

func (l *link) prepare(ctx context.Context, statement string) (driver.Stmt, error) {
	if kept := l.prepared[statement]; kept != nil {
		return kept, nil
	}
	for text, old := range l.prepared {
		if len(l.prepared) >= mostPrepared || len(text) > longestKept {
			_ = old.Close() // a broken connection fails the next step too
			delete(l.prepared, text)
		}
	}
	prepared, err := l.conn.PrepareContext(ctx, statement)
	if err == nil {
		l.prepared[statement] = prepared
	}
	return prepared, err
}

// kill ends the whole connection in the server: KILL QUERY would miss a statement that has not begun yet.
func (l *link) kill() {
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	_, err := l.killer.ExecContext(ctx, fmt.Sprintf("KILL CONNECTION %d", l.id))
	if err != nil && !isFromServer(err) { // the server only objects when the connection has already gone
		slog.Warn("could not stop a statement in the database", "error", err)
	}
}

func (l *link) close() {
	if l.conn != nil {
		_ = l.conn.Close() // it is of no further use either way
		l.conn = nil
		if l.favour != nil {
			_ = l.favour.Close()
		}
	}
}
