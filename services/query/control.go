package query

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/query/control"
	"github.com/sqlbusrt/sqlbusrt/services/query/schedule"
)

// After this long a step of upkeep goes ahead without a place, or a lasting overload would fill the disk.
const upkeepWait = 200 * time.Millisecond

// serveControl leaves it to the asker to notice a broken connection.
func (e *engine) serveControl(conn *net.UnixConn) {
	var request [1]byte
	_, _ = conn.Read(request[:])
	switch request[0] {
	case control.ForReport:
		_ = json.NewEncoder(conn).Encode(e.report())
	case control.Changed:
		var topics []string
		_ = json.NewDecoder(conn).Decode(&topics)
		e.onChange()
		for _, topic := range topics {
			e.onRows(topic)
		}
	case control.ForTurn:
		if !e.config.Query.Uses(configs.MechanismUpkeep) {
			return
		}
		ctx, cancel := context.WithCancel(e.ctx)
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
		t := e.shared.newTicket(schedule.Job{Upkeep: true})
		defer t.finish()
		waiting, stop := context.WithTimeout(ctx, upkeepWait)
		defer stop()
		if t.await(waiting) != nil {
			t.leave()
		}
		_, _ = conn.Write(request[:])
		<-ctx.Done()
	}
}

func (e *engine) report() (r control.Report) {
	e.shared.do(func(s *schedule.Scheduler, now time.Duration) {
		s.Review(now)
		r.Counts, r.Running, r.Waiting, r.Limit = s.Counts, s.Running(), s.Waiting(), s.Limit()
	})
	r.LastAlarm = e.alarms.lastTime()
	for _, name := range slices.Sorted(maps.Keys(e.views)) {
		r.Views = append(r.Views, e.views[name].report())
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.publications {
		entry := control.Publication{ID: p.id, Query: p.title(), Timing: p.timing, Clients: p.clients, Tally: p.tally}
		if p.lane != nil {
			entry.Reserved = p.demand.Cost
		}
		r.Publications = append(r.Publications, entry)
	}
	slices.SortFunc(r.Publications, func(a, b control.Publication) int { return cmp.Compare(a.ID, b.ID) })
	return r
}

func (v *view) report() control.View {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.decay()
	v.tally.Name, v.tally.AtOnce = v.Name, v.hot()
	return v.tally
}

// title is the query for people to recognise, without its parameters.
func (p *publication) title() string {
	return cmp.Or(p.plan.name, strings.Join(strings.Fields(fmt.Sprintf("%.200s", p.plan.sql)), " "))
}
