// Package control is what the recorder's other programs ask of the query service, through the state folder.
package control

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/query/schedule"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// Socket takes one of the requests below on each connection.
const Socket = "query"

// The requests.
const (
	ForReport = 'r' // is answered with a Report
	ForTurn   = 't' // is answered with a byte when the turn begins, which lasts until the connection ends
	Changed   = 'c' // is followed by a JSON list of topics with new rows, and answered with the end of the connection
)

// A query service that hangs must not hang those who only do it a courtesy.
const courtesyLimit = 2 * time.Second

// Report is how the query service stands.
type Report struct {
	schedule.Counts
	Running, Waiting, Limit int
	Publications            []Publication
	Views                   []View
	LastAlarm               time.Time
}

// Publication is a standing query.
type Publication struct {
	ID       uint64
	Query    string
	Timing   sqlwire.Timing
	Clients  int
	Reserved time.Duration // for each run of a hard one
	Tally
}

// Tally counts a publication's results, and those that were late, failed or skipped.
type Tally struct {
	Results, Missed int64
	LastMiss        time.Time
}

// View is a declared query whose result is kept.
type View struct {
	Name                string
	AtOnce              bool // it is refreshed as soon as it is outdated
	Accesses, Refreshes int64
}

func open(ctx context.Context, dir state.Dir, request byte) (*net.UnixConn, error) {
	conn, err := dir.Dial(ctx, "unix", Socket)
	if err == nil {
		_ = conn.SetDeadline(time.Now().Add(courtesyLimit)) // the read that follows reports a broken connection
		_, _ = conn.Write([]byte{request})
	}
	return conn, err
}

// Ask fetches the running service's report.
func Ask(ctx context.Context, dir state.Dir) (*Report, error) {
	conn, err := open(ctx, dir, ForReport)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	report := new(Report)
	return report, json.NewDecoder(conn).Decode(report)
}

// AwaitTurn returns when no query is more urgent than a step of upkeep, and at once without a query service.
func AwaitTurn(ctx context.Context, dir state.Dir) (done func()) {
	conn, err := open(ctx, dir, ForTurn)
	if err != nil {
		return func() {}
	}
	done = func() { _ = conn.Close() }
	defer context.AfterFunc(ctx, done)()
	_, _ = conn.Read(make([]byte, 1)) // a service that has gone has no queries
	return done
}

// NoteChange tells the query service, if there is one, that any table may have changed, and which topics
// are known to have new rows.
func NoteChange(ctx context.Context, dir state.Dir, topics []string) {
	if conn, err := open(ctx, dir, Changed); err == nil {
		// A service that has gone keeps no result.
		_ = json.NewEncoder(conn).Encode(topics)
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}
}
