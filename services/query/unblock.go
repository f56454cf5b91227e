package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

const lookEvery = 40 * time.Millisecond

var errInTheWay = errors.New("the answer was stopped, since one of its tables is being changed: ask again")

// clearTheWay stops the queries that keep a table from being altered, since insert would queue behind that.
// It asks the database only while some statement has been running for a while.
func (e *engine) clearTheWay() {
	since := map[int64]time.Duration{} // when each connection was first seen waiting
	for tick := time.Tick(lookEvery); e.ctx.Err() == nil; <-tick {
		now, still := rt.Now(), map[int64]time.Duration{}
		if e.runningSince(now - lookEvery) {
			ctx, cancel := context.WithTimeout(e.ctx, time.Second)
			waiters, _ := e.worker.Waiters(ctx) // a database that does not answer holds insert up anyway
			cancel()
			for _, w := range waiters {
				still[w.Connection] = cmp.Or(since[w.Connection], now)
				e.stopReaders(w.Statement, still[w.Connection])
			}
		}
		since = still
	}
}

func (e *engine) runningSince(t time.Duration) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for r := range e.runs {
		if r.began < t {
			return true
		}
	}
	return false
}

// stopReaders spares those that began after the statement, and so wait behind it.
func (e *engine) stopReaders(statement string, since time.Duration) {
	words := strings.FieldsFunc(statement, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("`.,();", r) })
	named := func(t guard.Table) bool {
		return slices.Contains(words, t.Name) || strings.Contains(statement, "`"+t.Name+"`")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for r := range e.runs {
		if r.began < since && (r.reach.views || slices.ContainsFunc(r.plan.Tables, named)) {
			r.ticket.stop(errInTheWay)
		}
	}
}
