package insert

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/record"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	consumerName = "insert"
	batchBytes   = 8 << 20

	// A refused row costs a statement, so batches that may have some are short. They go on for a while after the
	// last such row, since a long batch that meets one is rolled back.
	waryBytes = 256 << 10
	waryFor   = 5 * time.Second

	// A shard that is up to date commits at most this often, so that a trickle shares its transactions.
	commitSpacing = 10 * time.Millisecond
	retryIn       = 250 * time.Millisecond
)

// loader stores one shard.
type loader struct {
	*inserter
	id       uint64
	end      atomic.Int64
	extended chan struct{}
	last     atomic.Bool // no more extents will come
	stored   link.Stored
	refused  time.Time // when a row last was
	sift     bool      // the last batch had such a row, so the next is likely to

	// These are read again after any error, since the commit may have happened or the table have changed.
	topic    string
	position int64
	tables   map[uint64]*store.Table // by stream; nil until the rest has been read
}

func newLoader(in *inserter, id uint64) *loader {
	return &loader{inserter: in, id: id, extended: make(chan struct{}, 1)}
}

func (l *loader) extend(end int64) {
	l.end.Store(end)
	link.Signal(l.extended)
}

func (l *loader) finish() {
	l.last.Store(true)
	close(l.extended)
}

func (l *loader) run(ctx context.Context) {
	for range l.extended {
		started := time.Now()
		if !l.catchUp(ctx) {
			return
		}
		time.Sleep(commitSpacing - time.Since(started))
	}
}

// catchUp stores everything up to the present end, trying until it works or the service stops.
func (l *loader) catchUp(ctx context.Context) bool {
	for failures, end := 0, l.end.Load(); ; {
		err := l.step(ctx)
		if err == nil {
			if failures > 1 {
				slog.Info("storing again", "topic", l.topic)
			}
			l.report(link.Commit{Shard: l.id, Offset: l.position, Stored: l.stored})
			if failures = 0; l.position >= end {
				return true
			}
			rt.Yield()
			continue
		}
		// One failure is usually a stale connection or a changed table, which the next attempt mends.
		if l.tables, failures = nil, failures+1; failures == 1 {
			continue
		}
		if failures == 2 {
			slog.Error("cannot store; the samples stay in the journal", "topic", l.topic, "error", err)
		}
		if l.report(link.Commit{Shard: l.id, Offset: l.position, Stuck: true, Refused: l.store.Ping(ctx) == nil, Stored: l.stored}); l.last.Load() {
			return false
		}
		time.Sleep(retryIn)
	}
}

func (l *loader) step(ctx context.Context) error {
	batch := <-l.batches
	defer func() { l.batches <- batch }()
	if l.tables == nil {
		info, err := l.folder.Info(l.id)
		if err != nil {
			return err
		}
		l.topic = info.Topic
		position, err := l.store.Position(ctx, consumerName, shard.Name(l.id))
		if err != nil {
			return err
		}
		if position != l.position { // by a commit that we have not seen succeed
			l.latest.Forget(l.topic)
			l.stored.RowsAt, l.stored.TablesAt = rt.Now(), rt.Now()
		}
		l.position, l.tables = position, map[uint64]*store.Table{}
	}
	end := l.end.Load()
	if l.position >= end {
		return nil
	}
	err := l.advance(ctx, batch, end)
	if !errors.Is(err, store.ErrRefused) {
		return err
	}
	if !l.wary() {
		slog.Warn("looking for refused rows, to keep them in sqlbus_rejected", "topic", l.topic, "error", err)
	}
	l.refused, l.sift = time.Now(), true
	return l.advance(ctx, batch, end)
}

func (l *loader) wary() bool { return time.Since(l.refused) < waryFor }

// advance stores one batch.
func (l *loader) advance(ctx context.Context, batch *shard.Batch, end int64) error {
	limit := batchBytes
	if l.sift || l.wary() {
		limit = waryBytes
	}
	if err := l.folder.Read(l.id, l.position, end, limit, batch); err != nil {
		return err
	}
	streams, gaps, newest := l.survey(batch)
	// Tables come first: changing one would wait for this very transaction.
	for _, stream := range streams {
		if err := l.prepareTable(ctx, stream); err != nil {
			return err
		}
	}
	tx, err := l.store.Begin(ctx, store.Position{Consumer: consumerName, Shard: shard.Name(l.id), Offset: l.position})
	if err != nil {
		return err
	}
	defer tx.Rollback()
	tx.Sift = l.sift
	for _, stream := range streams {
		if err := tx.Load(l.tables[stream], samples(batch, stream)); err != nil {
			return err
		}
	}
	for _, gap := range gaps {
		if err := tx.Gap(gap); err != nil {
			return err
		}
	}
	if err = tx.Commit(batch.Next); errors.Is(err, store.ErrRefused) {
		return err
	}
	if len(streams) > 0 {
		// Even after an error, since the commit may have happened.
		l.stored.RowsAt = rt.Now()
	}
	if err != nil {
		return err
	}
	for _, stream := range streams {
		l.latest.Apply(l.topic, stream, rows(tx, samples(batch, stream)))
	}
	if l.sift = l.sift && !tx.Clean(); l.sift {
		l.refused = time.Now()
	}
	l.position, l.stored.Newest = batch.Next, max(l.stored.Newest, newest)
	return nil
}

// survey returns the streams that have samples in the batch, in the order of their first, its gaps, and its part
// of Stored.Newest.
func (l *loader) survey(batch *shard.Batch) (streams []uint64, gaps []store.Gap, newest int64) {
	for r := range batch.Records() {
		switch r.Kind {
		case record.Sample:
			if newest = max(newest, min(r.Time, r.Arrived)); !slices.Contains(streams, r.Stream) {
				streams = append(streams, r.Stream)
			}
		case record.Gap:
			gaps = append(gaps, store.Gap{Topic: l.topic, Writer: r.Writer, First: r.Seq, Last: r.Last, Cause: r.Cause.String(), TimeNs: r.Arrived})
		default:
		}
	}
	if batch.Damaged > 0 {
		slog.Error("passing over a damaged part of the journal", "topic", l.topic, "offset", l.position, "bytes", batch.Damaged)
		gaps = append(gaps, store.Gap{Topic: l.topic, Cause: "journal_damaged", TimeNs: time.Now().UnixNano()})
	}
	return streams, gaps, newest
}

func (l *loader) prepareTable(ctx context.Context, id uint64) error {
	if l.tables[id] != nil {
		return nil
	}
	stream, err := l.folder.Stream(id)
	if err != nil {
		return err
	}
	layout, unknown := l.types.Layout(stream.TypeName, stream.IDL)
	table, err := l.store.Table(ctx, l.topic, layout)
	if err != nil {
		return err
	}
	if unknown != nil {
		slog.Warn("storing samples undecoded", "topic", l.topic, "table", table.Name, "why", unknown)
	}
	l.latest.Expect(l.topic, id, table)
	l.tables[id] = table
	l.stored.TablesAt = rt.Now()
	return nil
}

func samples(batch *shard.Batch, stream uint64) iter.Seq[*store.Sample] {
	return func(yield func(*store.Sample) bool) {
		var s store.Sample
		for r := range batch.Records() {
			if r.Kind == record.Sample && r.Stream == stream {
				if s = (store.Sample{Writer: r.Writer, Seq: r.Seq, TimeNs: r.Time, RxNs: r.Arrived, Payload: r.Payload}); !yield(&s) {
					return
				}
			}
		}
	}
}

// rows leaves out the samples that tx has not stored.
func rows(tx *store.Batch, samples iter.Seq[*store.Sample]) iter.Seq[*store.Sample] {
	return func(yield func(*store.Sample) bool) {
		for s := range samples {
			if !tx.Skipped(s) && !yield(s) {
				return
			}
		}
	}
}
