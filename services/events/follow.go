package events

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/sqlbusrt/sqlbusrt/services/link"
)

// FromNow is the position of a follower that wants no earlier events.
const FromNow = -1

// ErrAhead means that a follower's position is beyond the newest event.
var ErrAhead = errors.New("the database has been replaced or restored, or the position is from another")

// Follow delivers a topic's events, or all for "", that have ids above after: in order, once, and in batches
// of less than 2 MiB. Each call of deliver tells the position to resume from, and the first has no events.
// deliver may block for any time. Follow waits for a database that is down, and returns when ctx ends, deliver
// fails or the position is ahead.
func (r *Relay) Follow(ctx context.Context, topic string, after int64, deliver func(position int64, events []Event) error) error {
	if after < FromNow {
		return fmt.Errorf("%d is not an event's id", after)
	}
	r.followers.Add(1)
	defer r.followers.Add(-1)
	position, err := r.join(ctx, after)
	if err == nil {
		err = deliver(position, nil)
	}
	for err == nil {
		var events []Event
		if events, position, err = r.next(ctx, topic, position); err == nil && len(events) > 0 {
			err = deliver(position, events)
		}
	}
	return err
}

// join returns the position to start from. Unless that is an id known to exist, it takes a pass that begins
// after the call and numbers all that is committed.
func (r *Relay) join(ctx context.Context, after int64) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.joining++
	defer func() { r.joining-- }()
	before := r.begun.Load()
	link.Signal(r.wake)
	for r.drained <= before && (after == FromNow || after > r.tail.tip) {
		if err := r.await(ctx); err != nil {
			return 0, err
		}
	}
	if after == FromNow {
		return r.tail.tip, nil
	}
	return after, r.checkPosition(after)
}

// next waits until there are ids above after, and returns a batch of the topic's and the new position.
func (r *Relay) next(ctx context.Context, topic string, after int64) ([]Event, int64, error) {
	events, reached, behind, err := r.fromTail(ctx, topic, after)
	if err != nil || !behind {
		return events, reached, err
	}
	floor := reached
	for failures := 1; ; failures++ {
		events, reached, err := r.db.Events(ctx, topic, after, floor)
		if err == nil || ctx.Err() != nil {
			return events, reached, ctx.Err()
		}
		if failures == 2 {
			slog.Error("cannot read earlier events; their follower waits", "topic", topic, "error", err)
		}
		pause(ctx, retryIn, nil)
	}
}

// fromTail is next for a follower within the tail. One that is behind it gets the id at which the tail begins.
func (r *Relay) fromTail(ctx context.Context, topic string, after int64) (events []Event, reached int64, behind bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for after == r.tail.tip && err == nil {
		err = r.await(ctx)
	}
	if after < r.tail.floor {
		return nil, r.tail.floor, true, err
	}
	if err := r.checkPosition(after); err != nil {
		return nil, 0, false, err
	}
	events, reached = r.tail.read(topic, after)
	return events, reached, false, ctx.Err()
}

// await gives up the lock until something has changed.
func (r *Relay) await(ctx context.Context) error {
	changed := r.changed
	r.mu.Unlock()
	defer r.mu.Lock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (r *Relay) checkPosition(after int64) error {
	if after > r.tail.tip {
		return fmt.Errorf("cannot follow events after %d, since the newest is %d: %w", after, r.tail.tip, ErrAhead)
	}
	return nil
}
