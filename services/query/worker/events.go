package worker

import (
	"context"
	"strconv"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/events"
	"github.com/sqlbusrt/sqlbusrt/services/progress"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

var eventColumns = []store.Column{{Name: "id", Type: "BIGINT"}, {Name: "topic", Type: "VARCHAR"}, {Name: "time", Type: "DATETIME"}, {Name: "payload", Type: "JSON"}}

// EventRows makes an endless answer of events. The position is the id that the first call's events follow, if it has none.
func EventRows(emit Emit) func(position int64, batch []events.Event) error {
	chunks, begun := &Chunker{Emit: emit}, false
	return func(position int64, batch []events.Event) error {
		if !begun {
			if begun, chunks.reply.Number = true, position; len(batch) > 0 {
				chunks.reply.Number = batch[0].ID - 1
			}
			_ = chunks.Columns(eventColumns) // it only keeps them
		} else if len(batch) == 0 {
			return nil
		}
		for _, e := range batch {
			row := [][]byte{strconv.AppendInt(nil, e.ID, 10), []byte(e.Topic), e.Time.UTC().AppendFormat(nil, sqlwire.TimeLayout), e.JSON}
			if err := chunks.Row(row); err != nil {
				return err
			}
		}
		return chunks.Flush()
	}
}

// follow listens to the journal only while there are followers, since each piece of news wakes this process.
func (w *server) follow(ctx context.Context, topic string, after int64, emit Emit) error {
	w.mu.Lock()
	if w.followers++; w.followers == 1 {
		var nudging context.Context
		nudging, w.stopNudging = context.WithCancel(context.WithoutCancel(ctx))
		go progress.NewWatcher(func(string) { w.relay.Nudge() }).Follow(nudging, w.service.Dir)
	}
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.followers--; w.followers == 0 {
			w.stopNudging()
		}
	}()
	return w.relay.Follow(ctx, topic, after, EventRows(emit))
}
