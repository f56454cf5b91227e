package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/query/control"
	"github.com/sqlbusrt/sqlbusrt/services/render"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// A hard query's miss makes the recorder unhealthy for this long.
const alarmLasts = time.Minute

func (s *status) readQueries(ctx context.Context, dir state.Dir) {
	report, err := control.Ask(ctx, dir)
	if err != nil {
		s.problems = append(s.problems, "the query service does not answer")
		return
	}
	if s.queries = *report; report.LastAlarm.IsZero() {
		return
	}
	ago := time.Since(report.LastAlarm)
	alarm := fmt.Sprintf("a hard query missed its deadline %s ago; `sqlbus sub %s --after 0` lists the misses", rounded(ago), sqlwire.Alarms)
	if ago < alarmLasts {
		s.problems = append(s.problems, alarm)
	} else {
		s.notices = append(s.notices, alarm)
	}
}

func (s *status) printQueries(w io.Writer, format render.Format) error {
	length := func(d time.Duration) string {
		if d == 0 {
			return ""
		}
		return rounded(d)
	}
	out := newListing(w, format, "publication", "every", "on", "class", "deadline", "reserved", "#clients", "#results", "#missed", "query")
	for _, p := range s.queries.Publications {
		t := p.Timing
		out.row(sqlwire.PublicationName(p.ID), length(t.Every), t.On, t.Class, length(t.Deadline), length(p.Reserved), p.Clients, p.Results, p.Missed, p.Query)
	}
	return out.close()
}

func (s *status) printViews(w io.Writer, format render.Format) error {
	out := newListing(w, format, "view", "refreshed", "#accesses", "#refreshes")
	for _, v := range s.queries.Views {
		out.row(v.Name, map[bool]string{true: "at once", false: "on demand"}[v.AtOnce], v.Accesses, v.Refreshes)
	}
	return out.close()
}

func (s *status) printScheduler(w io.Writer, format render.Format) error {
	out, q := newListing(w, format, "#running", "#waiting", "#concurrency", "#done", "#missed", "#refused", "#restarted"), &s.queries
	out.row(q.Running, q.Waiting, q.Limit, q.Done, q.Missed, q.Refused, q.Restarted)
	return out.close()
}
