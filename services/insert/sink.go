package insert

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/ros"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/record"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
	"github.com/sqlbusrt/sqlbusrt/services/stamp"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// Samples whose writer is being asked for its type wait in the journal for this long, before they are stored raw.
const (
	lookupWait = 3 * time.Second
	lookupPoll = 20 * time.Millisecond
)

var errLookingUp = errors.New("the type is being looked up")

// sink is where a stream's samples go.
type sink struct {
	stream uint64
	layout *cdr.Layout // nil for a raw table
	table  *store.Table
	stamp  *stamp.Reader
}

// sinkOf finds or makes a stream's table.
func (l *loader) sinkOf(ctx context.Context, id uint64) (*sink, error) {
	if s := l.sinks[id]; s != nil {
		return s, nil
	}
	stream, err := l.types.enter(id)
	if err != nil {
		return nil, err
	}
	told, err := l.types.told(stream.Stream)
	if err != nil {
		return nil, err
	}
	if told == "" && stream.TypeID != "" && !l.last.Load() && time.Since(stream.since).Abs() < lookupWait {
		return nil, errLookingUp
	}
	s := &sink{stream: id}
	var unknown error
	s.layout, unknown = l.types.catalog.Layout(stream.TypeName, told)
	if s.table, err = l.store.Table(ctx, l.topic, s.layout); err != nil {
		return nil, err
	}
	s.table.Origin = store.Origin{Stream: shard.Name(id), TypeName: ros.ShownType(stream.TypeName)}
	if unknown != nil {
		slog.Warn("storing samples undecoded", "topic", l.topic, "table", s.table.Name, "why", unknown)
	}
	if s.stamp, err = stamp.New(s.layout, l.topics.For(l.topic).Time); err != nil {
		slog.Warn("_time is the writer's stamp, and not the field in [[topic]] time", "topic", l.topic, "why", err)
	}
	l.latest.Expect(l.topic, id, s.table)
	l.sinks[id] = s
	l.stored.TablesAt = rt.Now()
	return s, nil
}

func (s *sink) timeOf(sample *store.Sample) int64 { return s.stamp.Time(sample.Payload, sample.TimeNs) }

// samples yields the stream's part of a batch, and raises newest as link.Stored.Newest needs.
func (s *sink) samples(batch *shard.Batch, newest *int64) iter.Seq[*store.Sample] {
	return func(yield func(*store.Sample) bool) {
		var sample store.Sample
		for r := range batch.Records() {
			if r.Kind != record.Sample || r.Stream != s.stream {
				continue
			}
			sample = store.Sample{Writer: r.Writer, Seq: r.Seq, TimeNs: s.stamp.Time(r.Payload, r.Time), RxNs: r.Arrived, Payload: r.Payload}
			if *newest = max(*newest, min(sample.TimeNs, sample.RxNs)); !yield(&sample) {
				return
			}
		}
	}
}
