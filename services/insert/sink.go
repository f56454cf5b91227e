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
	stream  uint64
	origin  store.Origin
	layout  *cdr.Layout // nil while the type is unknown
	unknown error       // why it is
	stamp   *stamp.Reader

	// A type gets its table with the first sample that fits, so that a wrong definition leaves none behind.
	table   *store.Table
	decoder *cdr.Decoder
	warned  bool
}

// sinkOf finds a stream's type.
func (l *loader) sinkOf(id uint64) (*sink, error) {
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
	s := &sink{stream: id, origin: store.Origin{Stream: shard.Name(id), TypeName: ros.ShownType(stream.TypeName)}}
	if s.layout, s.unknown = l.types.catalog.Layout(stream.TypeName, told); s.layout != nil {
		s.decoder = s.layout.NewDecoder()
	}
	if s.stamp, err = stamp.New(s.layout, l.topics.For(l.topic).Time); err != nil {
		slog.Warn("_time is the writer's stamp, and not the field in [[topic]] time", "topic", l.topic, "why", err)
	}
	l.sinks[id] = s
	return s, nil
}

// prepare finds or makes the sink's table, unless none of the samples could go there.
func (l *loader) prepare(ctx context.Context, s *sink, samples iter.Seq[*store.Sample]) (err error) {
	if s.table != nil {
		return nil
	}
	var misfit error
	for sample := range samples {
		if misfit = s.misfit(sample); misfit == nil {
			break
		}
	}
	if misfit != nil {
		if !s.warned {
			slog.Warn("samples do not fit their type, and go to sqlbus_undecoded", "topic", l.topic, "type", s.origin.TypeName, "why", misfit)
		}
		s.warned = true
		return nil
	}
	if s.table, err = l.store.Table(ctx, l.topic, s.layout); err != nil {
		return err
	}
	if s.table.Origin = s.origin; s.unknown != nil {
		slog.Warn("storing samples undecoded", "topic", l.topic, "table", s.table.Name, "why", s.unknown)
	}
	l.latest.Expect(l.topic, s.stream, s.table)
	l.stored.TablesAt = rt.Now()
	return nil
}

func (s *sink) misfit(sample *store.Sample) (err error) {
	if s.decoder != nil {
		_, err = s.decoder.Decode(sample.Payload)
	}
	return err
}

// load stores the samples that prepare was given.
func (s *sink) load(tx *store.Batch, topic string, samples iter.Seq[*store.Sample]) error {
	if s.table != nil {
		return tx.Load(s.table, samples)
	}
	for sample := range samples {
		tx.SetAside(topic, s.origin, sample, s.misfit(sample))
	}
	return nil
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
			sample = store.Sample{Writer: r.Writer, Seq: r.Seq, TimeNs: s.stamp.Time(r.Payload, r.Time), SentNs: r.Time, RxNs: r.Arrived, Payload: r.Payload}
			if *newest = max(*newest, min(sample.TimeNs, sample.RxNs)); !yield(&sample) {
				return
			}
		}
	}
}
