package query

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/events"
	"github.com/sqlbusrt/sqlbusrt/services/link"
)

const (
	keptAlarms = 1024
	logEvery   = time.Minute
)

// alarms are events that bypass the database, whose trouble they most often tell of.
type alarms struct {
	mu        sync.Mutex
	recent    []events.Event
	followers map[chan struct{}]struct{}
}

// miss counts results that were not there in time, from the one with that number on.
func (p *publication) miss(number, count int64, late time.Duration, why string) {
	now := time.Now()
	p.mu.Lock()
	quiet := now.Sub(p.tally.LastMiss) > logEvery
	p.tally.Missed, p.tally.LastMiss = p.tally.Missed+count, now
	p.mu.Unlock()
	if p.timing.Class != sqlwire.Hard {
		return
	}
	if quiet {
		slog.Error("a hard query has missed its deadline", "publication", sqlwire.PublicationName(p.id), "query", p.title(), "why", why)
	}
	text, _ := json.Marshal(map[string]any{ // strings and integers cannot fail
		"publication": sqlwire.PublicationName(p.id), "query": p.title(), "result": number, "missed": count, "late_ns": late, "why": why,
	})
	p.alarms.raise(events.Event{ID: now.UnixMicro(), Topic: sqlwire.Alarms, Time: now, JSON: text})
}

// raise keeps the ids rising. Since they are times, they do so across restarts too.
func (a *alarms) raise(alarm events.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	alarm.ID = max(alarm.ID, a.lastID()+1)
	a.recent = append(a.recent[max(0, len(a.recent)+1-keptAlarms):], alarm)
	for raised := range a.followers {
		link.Signal(raised)
	}
}

func (a *alarms) lastID() int64 {
	if len(a.recent) == 0 {
		return 0
	}
	return a.recent[len(a.recent)-1].ID
}

func (a *alarms) lastTime() (t time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if id := a.lastID(); id != 0 {
		t = time.UnixMicro(id)
	}
	return t
}

// follow is events.Relay.Follow for the alarms that are kept.
func (a *alarms) follow(ctx context.Context, after int64, deliver func(int64, []events.Event) error) error {
	raised := make(chan struct{}, 1)
	a.mu.Lock()
	if a.followers == nil {
		a.followers = map[chan struct{}]struct{}{}
	}
	if a.followers[raised] = struct{}{}; after < 0 {
		after = a.lastID()
	}
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.followers, raised)
	}()
	for {
		a.mu.Lock()
		var batch []events.Event
		if first := slices.IndexFunc(a.recent, func(e events.Event) bool { return e.ID > after }); first >= 0 {
			batch, after = a.recent[first:], a.lastID()
		}
		a.mu.Unlock()
		if err := deliver(after, batch); err != nil {
			return err
		}
		select {
		case <-raised:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
