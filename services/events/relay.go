// Package events carries what is emitted inside the database to those who follow it.
//
//	sqlbus_emit ─commit─▶ sqlbus_outbox ─relay's commit─▶ sqlbus_events ─▶ tail in memory ─▶ followers
//
// A follower that is behind the tail reads the table instead.
package events

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	pollFollowed = 20 * time.Millisecond
	pollIdle     = 3 * time.Second
	retryIn      = 250 * time.Millisecond
)

// Event has the fields ID, Topic, Time and JSON. Followers share its JSON and must not change it.
type Event = store.Event

// Relay numbers committed events and hands them to its followers.
type Relay struct {
	db        *store.Store
	wake      chan struct{}
	followers atomic.Int64
	begun     atomic.Int64 // how many passes

	mu      sync.Mutex
	tail    tail
	drained int64         // the last pass that left no committed event without an id
	changed chan struct{} // closed and replaced when a follower may have something to do
	joining int           // followers that wait for drained
}

// NewRelay returns a relay, whose followers get nothing until it is run.
func NewRelay(db *store.Store) *Relay {
	return &Relay{db: db, wake: make(chan struct{}, 1), tail: tail{floor: unknown, tip: unknown}, changed: make(chan struct{})}
}

// Run relays until ctx ends. It waits for a database that is down.
func (r *Relay) Run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		more, err := r.pass(ctx)
		if err != nil {
			// One failure is usually a stale connection.
			if failures++; failures == 2 && ctx.Err() == nil {
				slog.Error("cannot relay events; they wait in the database", "error", err)
			}
			pause(ctx, retryIn, nil)
			continue
		}
		if failures > 1 {
			slog.Info("relaying events again")
		}
		if failures = 0; more {
			continue
		}
		if r.followers.Load() > 0 {
			pause(ctx, pollFollowed, r.wake)
		} else {
			pause(ctx, pollIdle, r.wake)
		}
	}
}

// Nudge says that rows have just been committed. It never blocks.
func (r *Relay) Nudge() {
	if r.followers.Load() > 0 {
		link.Signal(r.wake)
	}
}

// pass numbers a page of events and adds it to the tail. Only it changes the tail, so it reads that unlocked.
func (r *Relay) pass(ctx context.Context) (more bool, err error) {
	pass, tip := r.begun.Add(1), r.tail.tip
	numbered, err := r.db.NumberEvents(ctx)
	if err != nil {
		return false, err
	}
	// Another relay has numbered these, or a commit whose answer was lost. On an error followers read them.
	var missed []Event
	reached := tip
	if tip != unknown && tip < numbered.After {
		if events, upTo, err := r.db.Events(ctx, "", tip, numbered.After); err == nil {
			missed, reached = events, upTo
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.tail.add(missed)
	if reached != numbered.After {
		r.tail = tail{floor: numbered.After}
	}
	r.tail.tip = numbered.After
	r.tail.add(numbered.Events)
	if !numbered.More {
		r.drained = pass
	}
	if r.tail.tip != tip || r.joining > 0 {
		close(r.changed)
		r.changed = make(chan struct{})
	}
	return numbered.More, nil
}

func pause(ctx context.Context, length time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(length):
	}
}
