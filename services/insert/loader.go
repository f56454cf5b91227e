package insert

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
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
	id          uint64
	end         atomic.Int64
	extended    chan struct{}
	last        atomic.Bool // no more extents will come
	retyped     <-chan struct{}
	reviewAgain <-chan time.Time
	stored      link.Stored
	refused     time.Time // when a row last was
	sift        bool      // the last batch had such a row, so the next is likely to

	// These are read again after any error, since the commit may have happened or the table have changed.
	topic      string
	position   int64
	sinks      map[uint64]*sink       // by stream; nil until the rest has been read
	stale      bool                   // types may have changed since the last review
	tried      map[uint64]*cdr.Layout // on each stream's undecoded samples
	recoveries []*recovery
}

func newLoader(in *inserter, id uint64) *loader {
	return &loader{inserter: in, id: id, extended: make(chan struct{}, 1), retyped: in.types.nextChange()}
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
	for {
		select {
		case _, more := <-l.extended:
			if !more {
				return
			}
		case <-l.retyped:
		case <-l.reviewAgain:
			l.stale = true
		}
		started := time.Now()
		if !l.catchUp(ctx) {
			return
		}
		time.Sleep(commitSpacing - time.Since(started))
	}
}

// catchUp stores everything up to the present end and finishes the recoveries, trying until it works or the service stops.
func (l *loader) catchUp(ctx context.Context) bool {
	for failures, end := 0, l.end.Load(); ; {
		err := l.step(ctx)
		if err == nil {
			if failures > 1 {
				slog.Info("storing again", "topic", l.topic)
			}
			l.report(link.Commit{Shard: l.id, Offset: l.position, Stored: l.stored})
			if failures = 0; l.position >= end && (len(l.recoveries) == 0 || l.last.Load()) {
				return true
			}
			rt.Yield()
			continue
		}
		if errors.Is(err, errLookingUp) {
			time.Sleep(lookupPoll)
			continue
		}
		// One failure is usually a stale connection or a changed table, which the next attempt mends.
		if l.sinks, failures = nil, failures+1; failures == 1 {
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

// step stores a batch from the journal. Recoveries go on only when that has nothing more.
func (l *loader) step(ctx context.Context) error {
	batch := <-l.batches
	defer func() { l.batches <- batch }()
	if l.sinks == nil {
		if err := l.open(ctx); err != nil {
			return err
		}
	}
	select {
	case <-l.retyped:
		l.retyped, l.stale = l.types.nextChange(), true
	default:
	}
	if l.stale {
		if err := l.review(ctx); err != nil {
			return err
		}
		l.stale = false
	}
	end := l.end.Load()
	if l.position < end {
		if err := l.load(ctx, batch, end); err != nil || l.position < end {
			return err
		}
	}
	if len(l.recoveries) == 0 {
		return nil
	}
	return l.recover(ctx)
}

func (l *loader) open(ctx context.Context) error {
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
	l.position, l.sinks = position, map[uint64]*sink{}
	l.stale, l.tried, l.recoveries = true, map[uint64]*cdr.Layout{}, nil
	return nil
}

func (l *loader) begin(ctx context.Context) (*store.Batch, error) {
	return l.store.Begin(ctx, store.Position{Consumer: consumerName, Shard: shard.Name(l.id), Offset: l.position})
}

// load advances, and does so again with sifting if a row was refused.
func (l *loader) load(ctx context.Context, batch *shard.Batch, end int64) error {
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
	streams, gaps := l.survey(batch)
	// Tables come first: changing one would wait for this very transaction.
	for _, stream := range streams {
		s, err := l.sinkOf(stream)
		if err == nil {
			err = l.prepare(ctx, s, s.samples(batch, new(int64)))
		}
		if err != nil {
			return err
		}
	}
	tx, err := l.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	tx.Sift = l.sift
	newest := l.stored.Newest
	for _, stream := range streams {
		if err := l.sinks[stream].load(tx, l.topic, l.sinks[stream].samples(batch, &newest)); err != nil {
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
		l.latest.Apply(l.topic, stream, rows(tx, l.sinks[stream].samples(batch, &newest)))
	}
	if l.sift = l.sift && !tx.Clean(); l.sift {
		l.refused = time.Now()
	}
	l.position, l.stored.Newest = batch.Next, newest
	return nil
}

// survey returns the streams that have samples in the batch, in the order of their first, and its gaps.
func (l *loader) survey(batch *shard.Batch) (streams []uint64, gaps []store.Gap) {
	for r := range batch.Records() {
		switch r.Kind {
		case record.Sample:
			if !slices.Contains(streams, r.Stream) {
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
	return streams, gaps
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
