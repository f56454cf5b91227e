package sqlbusrt

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

// Alarms is the topic of the events that tell of a hard query's missed deadlines.
const Alarms = sqlwire.Alarms

// FromNow is the id after which only new events come.
const FromNow = -1

// Event is what a trigger or a scheduled event has given to sqlbus_emit, in a transaction that was committed.
type Event struct {
	ID      int64 // rising
	Topic   string
	Time    time.Time
	Payload json.RawMessage
}

// Events is a topic's events, each once and in order. Next serves one goroutine at a time.
type Events struct {
	standing
	rows Rows
}

// Events follows the events of a topic, or of all if it is empty, that come after an id. That is FromNow, 0 for all
// that are kept, or the last one that a program had handled. ctx bounds only the asking.
func (b *Bus) Events(ctx context.Context, topic string, after int64) (*Events, error) {
	if after < FromNow {
		return nil, errors.New("an event's id is not negative")
	}
	e := &Events{standing: standing{client: b.queries, request: sqlwire.Request{Kind: sqlwire.Events, SQL: topic, Credit: chunksAhead}}}
	e.resumeAfter(after)
	first, err := e.begin(ctx)
	if err != nil {
		return nil, err
	}
	e.take(first)
	return e, nil
}

func (e *Events) resumeAfter(id int64) {
	position, _ := sqlwire.NewParameter(id) // an integer cannot fail
	e.request.Parameters = []sqlwire.Parameter{position}
}

func (e *Events) take(chunk *sqlwire.Reply) {
	if chunk.Chunk == 0 {
		e.rows = Rows{}
		e.rows.describe(chunk)
		e.resumeAfter(chunk.Number)
	}
	e.rows.rest = append(e.rows.rest, chunk.Rows...)
}

// Next returns the next event. It waits out a restart of the recorder, and then misses none.
func (e *Events) Next(ctx context.Context) (event Event, err error) {
	for {
		if rest, whole := sqlwire.NextRow(e.rows.rest, e.rows.cells); whole {
			e.rows.rest, event.Payload = rest, slices.Clone(e.rows.cells[3])
			if err = e.rows.Scan(&event.ID, &event.Topic, &event.Time, new(any)); err == nil {
				e.resumeAfter(event.ID)
			}
			return event, err
		}
		chunk, err := e.next(ctx)
		if err != nil {
			return event, err
		}
		e.take(chunk)
	}
}

// Close stops following. Any goroutine may call it.
func (e *Events) Close() { e.close() }
