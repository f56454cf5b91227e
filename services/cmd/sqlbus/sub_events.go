package main

import (
	"context"
	"errors"
	"log/slog"
	"strconv"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

var eventColumns = []render.Column{{Name: "id", Class: render.Number}, {Name: "topic"}, {Name: "time"}, {Name: "payload", Class: render.JSON}}

// watchEvents prints a topic's events until ctx ends.
func (w *watcher) watchEvents(ctx context.Context, bus *sqlbusrt.Bus, topic string, after int64) error {
	events, err := bus.Events(ctx, topic, after)
	if err != nil {
		return err
	}
	defer events.Close()
	for {
		event, err := events.Next(ctx)
		if err != nil {
			return err
		}
		err = w.output(eventColumns, true, func() bool {
			copy(w.cells, [][]byte{strconv.AppendInt(nil, event.ID, 10), []byte(event.Topic), event.Time.AppendFormat(nil, timeLayout), event.Payload})
			return true
		})
		if err != nil {
			return err
		}
	}
}

// alsoWatchEvents is for a topic that may be one of samples, which need neither a recorder nor a key.
func (w *watcher) alsoWatchEvents(ctx context.Context, bus *sqlbusrt.Bus, topic string) {
	err := sqlbusrt.ErrNoService
	for ctx.Err() == nil && errors.Is(err, sqlbusrt.ErrNoService) {
		err = w.watchEvents(ctx, bus, topic, sqlbusrt.FromNow)
	}
	if ctx.Err() == nil {
		slog.Warn("showing samples, but no events", "why", err)
	}
}
