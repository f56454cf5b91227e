package query

import (
	"context"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// serve sends a client each result, or if it is slow the latest one, until ctx ends.
func (p *publication) serve(ctx context.Context, asked *plan, send func(*sqlwire.Reply) error) error {
	select {
	case <-p.admitted:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if p.refusal != nil {
		return p.refusal
	}
	err := send(&sqlwire.Reply{Publication: p.id})
	for joining := true; err == nil; joining = false {
		current := p.current.Load()
		if r := current.result; r != nil {
			if joining && p.timing.Fresh && r.basis.complete < rt.Now()-p.timing.MaxAge {
				r = p.runOrdinary(ctx, rt.Now())
				r.Number = current.Number
			}
			p.pace(len(r.Rows))
			reply := r.reply()
			reply.Columns = respell(reply.Columns, p.plan.Headings, asked.Headings)
			err = send(reply)
		}
		select {
		case <-current.superseded:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return err
}

// pace keeps the sending of results to about half of this process's CPU, which insert may share. Clients that are held
// back skip to the latest result.
func (p *publication) pace(bytes int) {
	const perResult, perByte, burst = 25 * time.Microsecond, 4 * time.Nanosecond, 50 * time.Millisecond
	if p.timing.Class == sqlwire.Hard {
		return
	}
	now := rt.Now()
	p.mu.Lock()
	wait := p.sendingUntil - burst - now
	p.sendingUntil = max(p.sendingUntil, now) + perResult + time.Duration(bytes)*perByte
	p.mu.Unlock()
	time.Sleep(wait)
}

// respell gives columns the names that they would have had from another spelling of the query.
func respell(columns []sqlwire.Column, from, to []string) []sqlwire.Column {
	if len(from) != len(to) || slices.Equal(from, to) {
		return columns
	}
	columns, next := slices.Clone(columns), 0
	for i := range from {
		if at := slices.IndexFunc(columns[next:], func(c sqlwire.Column) bool { return c.Name == from[i] }); at >= 0 {
			columns[next+at].Name, next = to[i], next+at+1
		}
	}
	return columns
}
