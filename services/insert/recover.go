package insert

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// An empty raw table that a query is reading is tried again after this long.
const retireRetry = 5 * time.Second

// recovery is a pass over samples that were kept undecoded, with a type that they have not been tried with.
type recovery struct {
	*store.Kept
	stream        uint64
	misfit        error // the first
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
			l.recoveries = append(l.recoveries, &recovery{Kept: kept, stream: d.id})
		}
	}
	return nil
}

// recover moves one batch of the first recovery into its table.
func (l *loader) recover(ctx context.Context) error {
	r := l.recoveries[0]
	s, err := l.sinkOf(r.stream)
	if err != nil {
		return err
	}
	if s.layout == nil { // the type has just been removed
		l.recoveries, l.tried[r.stream] = l.recoveries[1:], nil
		return nil
	}
	samples, err := r.Next(ctx)
	if err != nil {
		return err
	}
	if len(samples) == 0 {
		l.recoveries = l.recoveries[1:]
		l.conclude(ctx, r)
		return nil
	}
	read := len(samples)
	samples = slices.DeleteFunc(samples, func(sample store.Sample) bool {
		misfit := s.misfit(&sample)
		r.misfit = cmp.Or(r.misfit, misfit)
		return misfit != nil
	})
	if r.decoded, r.left = r.decoded+len(samples), r.left+read-len(samples); len(samples) == 0 {
		return nil
	}
	if err := l.prepare(ctx, s, func(yield func(*store.Sample) bool) { yield(&samples[0]) }); err != nil {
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
		slog.Warn("some stored samples do not fit the type, and stay undecoded", "topic", l.topic, "decoded", r.decoded, "left", r.left, "why", r.misfit)
		return
	}
	if r.decoded > 0 {
		slog.Info("decoded the samples that were waiting for their type", "topic", l.topic, "samples", r.decoded)
	}
	dropped, err := r.Retire(ctx)
	if errors.Is(err, store.ErrBusy) {
		l.tried[r.stream], l.reviewAgain = nil, time.After(retireRetry)
	} else if err != nil {
		slog.Warn("an empty raw table stays", "topic", l.topic, "error", err)
	}
	if dropped {
		maps.DeleteFunc(l.sinks, func(_ uint64, s *sink) bool { return s.layout == nil })
		l.stored.TablesAt = rt.Now()
	}
}
