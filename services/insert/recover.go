package insert

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"reflect"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// recovery is a pass over samples that were kept undecoded, with a type that they have not been tried with.
type recovery struct {
	*store.Kept
	stream        uint64
	decoder       *cdr.Decoder
	decoded, left int
}

// review brings the loader in line with the types that are known now.
func (l *loader) review(ctx context.Context) error {
	for _, d := range l.types.streams(l.topic) {
		if d.IDL != "" {
			continue // what a writer announces never changes
		}
		layout, _ := l.types.layout(d.Stream) // sinkOf says why there is none
		if s := l.sinks[d.id]; s != nil && !reflect.DeepEqual(s.layout, layout) {
			delete(l.sinks, d.id)
		}
		if reflect.DeepEqual(l.tried[d.id], layout) {
			continue
		}
		l.recoveries = slices.DeleteFunc(l.recoveries, func(r *recovery) bool { return r.stream == d.id })
		if l.tried[d.id] = layout; layout == nil {
			continue
		}
		places, err := l.store.Kept(ctx, l.topic, shard.Name(d.id))
		if err != nil {
			return err
		}
		for _, kept := range places {
			l.recoveries = append(l.recoveries, &recovery{Kept: kept, stream: d.id, decoder: layout.NewDecoder()})
		}
	}
	return nil
}

// recover moves one batch of the first recovery into its table.
func (l *loader) recover(ctx context.Context) error {
	r := l.recoveries[0]
	samples, err := r.Next(ctx)
	if err != nil {
		return err
	}
	if len(samples) == 0 {
		l.recoveries = l.recoveries[1:]
		l.conclude(ctx, r)
		return nil
	}
	// A wrong type is to leave no table behind.
	read := len(samples)
	samples = slices.DeleteFunc(samples, func(s store.Sample) bool {
		_, err := r.decoder.Decode(s.Payload)
		return err != nil
	})
	if r.decoded, r.left = r.decoded+len(samples), r.left+read-len(samples); len(samples) == 0 {
		return nil
	}
	s, err := l.sinkOf(ctx, r.stream)
	if errors.Is(err, errLookingUp) || err == nil && s.layout == nil {
		l.recoveries, l.tried[r.stream], l.stale = l.recoveries[1:], nil, true
		return err
	}
	if err != nil {
		return err
	}
	if err = l.move(ctx, s, r, samples, false); errors.Is(err, store.ErrRefused) {
		err = l.move(ctx, s, r, samples, true)
	}
	l.latest.Forget(l.topic)
	l.stored.RowsAt, l.stored.TablesAt = rt.Now(), rt.Now()
	return err
}

func (l *loader) move(ctx context.Context, to *sink, from *recovery, samples []store.Sample, sift bool) error {
	tx, err := l.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	tx.Sift = sift
	if err := tx.Move(to.table, from.Kept, samples, to.timeOf); err != nil {
		return err
	}
	return tx.Commit(l.position)
}

func (l *loader) conclude(ctx context.Context, r *recovery) {
	if r.left > 0 {
		slog.Warn("some stored samples do not fit the type, and stay undecoded", "topic", l.topic, "decoded", r.decoded, "left", r.left)
		return
	}
	if r.decoded > 0 {
		slog.Info("decoded the samples that were waiting for their type", "topic", l.topic, "samples", r.decoded)
	}
	dropped, err := r.Retire(ctx)
	if err != nil {
		slog.Warn("an empty raw table stays", "topic", l.topic, "error", err)
	}
	if dropped {
		maps.DeleteFunc(l.sinks, func(_ uint64, s *sink) bool { return s.layout == nil })
		l.stored.TablesAt = rt.Now()
	}
}
