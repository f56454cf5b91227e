package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	defaultBacklog = 8 << 20
	// The default backlog grows to hold this many samples, however large they are.
	backlogSamples = 8

	// A blocked write outlasts the lease of a reader that died, so that only a live, stuck one fails it.
	maxBlocking = defaultLease + 5*time.Second
)

// Now is the source time that stands for the moment of the write.
const Now = wire.NoTime

// ErrBlocked is returned by a write that found no room in the backlog for too long.
var ErrBlocked = errors.New("the backlog is full")

// Writer publishes encoded samples. Write serves one goroutine at a time.
type Writer struct {
	bus   *Bus
	local *rtps.Local
	core  *rtps.Writer
	keys  *cdr.Decoder // set when samples are latched, or have deadlines, by key

	room   *Waiter
	needed int
	held   bool
	closed bool

	elastic      bool
	createdAt    rtps.Time
	reportedLost wire.Seq
}

// NewWriter announces a writer.
func (b *Bus) NewWriter(s Spec) (w *Writer, err error) {
	b.Do(func(*rtps.Participant) { w, err = b.AddWriter(s) })
	return w, err
}

// AddWriter is NewWriter for callbacks, which have the bus locked.
func (b *Bus) AddWriter(s Spec) (*Writer, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	if b.closed {
		return nil, ErrClosed
	}
	w := &Writer{bus: b, elastic: s.Backlog == 0, createdAt: b.now()}
	if (s.TransientLocal || s.Depth > 0 || s.Deadline > 0) && s.Type.Keyed() {
		layout, err := cdr.Flatten(s.Type)
		if err != nil {
			return nil, err
		}
		w.keys = layout.NewDecoder()
	}
	config := rtps.WriterConfig{
		Backlog: cmp.Or(s.Backlog, defaultBacklog), TransientLocal: s.TransientLocal,
		UntilDurable: !s.BestEffort && !s.Traits.Has(wire.Internal), Lossless: s.Traits.Has(wire.Lossless),
	}
	if b.Key != nil {
		config.Authentic = func(recorder wire.Prefix, m wire.Mark) bool { return b.Key.Verify(recorder, b.Prefix(), m) }
	}
	endpoint, options := b.endpoint(&s, true)
	w.local = b.participant.AddWriter(endpoint, options, config)
	w.core = w.local.Writer
	// Waiting for room for more than one sample lets the writes that follow form a burst.
	w.room = b.newWaiter(func() bool { return w.closed || w.core.MakeRoom(w.needed+min(config.Backlog/8, 2*batchBytes)) })
	b.writers[w] = struct{}{}
	return w, nil
}

// Write publishes a payload with a time from SourceTime, or Now. It waits while readers
// that may hold the writer up are a whole backlog behind.
func (w *Writer) Write(ctx context.Context, sourceTime int64, payload []byte) error {
	return w.publish(ctx, sourceTime, 0, payload, payload)
}

// End publishes the end of the instance that sample belongs to, under its key hash and its serialised key.
func (w *Writer) End(ctx context.Context, end wire.End, sample []byte, hash rtps.Key, key []byte) error {
	return w.publish(ctx, Now, end, sample, slices.Concat(hash[:], key))
}

func (w *Writer) publish(ctx context.Context, sourceTime int64, end wire.End, sample, payload []byte) (err error) {
	now := time.Now()
	if sourceTime == Now {
		sourceTime = now.UnixNano()
	}
	if len(payload) > rtps.MaxSampleSize {
		return fmt.Errorf("a sample of %d bytes is over the limit of %d MiB", len(payload), rtps.MaxSampleSize>>20)
	}
	var key rtps.Key
	if w.keys != nil {
		if key, err = w.keys.Key(sample); err != nil {
			return err
		}
	}
	b := w.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	if w.elastic {
		w.core.Backlog = max(w.core.Backlog, backlogSamples*len(payload))
	}
	if !w.core.MakeRoom(len(payload)) {
		if err := w.awaitRoom(ctx, len(payload)); err != nil {
			return err
		}
		now, b.streak = time.Now(), maxStreak
		b.wroteAt = now.Sub(b.epoch)
	}
	if w.closed || b.closed {
		return ErrClosed
	}
	at := now.Sub(b.epoch)
	if b.participant.SetTime(at); end == 0 {
		w.core.Add(sourceTime, key, payload)
	} else {
		w.core.End(sourceTime, key, end, payload)
	}
	b.wrote(w, len(payload), at)
	return nil
}

// Assert shows that the writer is alive.
func (w *Writer) Assert() (err error) {
	w.bus.Do(func(*rtps.Participant) {
		if w.closed {
			err = ErrClosed
		} else {
			w.core.Assert()
		}
	})
	return err
}

// Broken returns how often the writer has missed its deadline, and lost its liveliness.
func (w *Writer) Broken() (deadlines, leases int64) {
	w.bus.Do(func(*rtps.Participant) { deadlines, leases = w.core.Broken() })
	return deadlines, leases
}

// SourceTime converts a time for Write.
func SourceTime(t time.Time) (int64, error) {
	if seconds := t.Unix(); seconds < 0 || seconds > wire.MaxSeconds {
		return 0, fmt.Errorf("the source time %s is outside what RTPS can carry, 1970 to 2106", t.UTC().Format(time.RFC3339))
	}
	return t.UnixNano(), nil
}

func (w *Writer) awaitRoom(ctx context.Context, size int) error {
	w.needed = size
	// No event marks the expiry of a sample, so the wait looks again once all that are there have expired.
	untilExpired := min(cmp.Or(w.core.Lifespan, maxBlocking), maxBlocking)
	err := w.room.wait(ctx, untilExpired)
	if errors.Is(err, ErrTimeout) {
		err = w.room.wait(ctx, maxBlocking-untilExpired)
	}
	switch {
	case !errors.Is(err, ErrTimeout):
		return err
	case w.core.MakeRoom(size): // the readers are slow, but not stuck
		return nil
	case w.core.Lossless && w.core.Status().Recorders == 0:
		return w.noRecorder()
	}
	return fmt.Errorf("topic %q: %w: a reader or a lossless recorder has taken nothing for %v", w.local.Topic, ErrBlocked, maxBlocking)
}

// WaitForReaders returns once n readers, recorders apart, are ready for the next sample.
func (w *Writer) WaitForReaders(ctx context.Context, n int) error {
	return w.bus.Await(ctx, Forever, func() bool { return w.core.Status().Readers >= n })
}

// Close gives readers a moment to get what was written, and then ends the writer.
func (w *Writer) Close() {
	w.bus.linger(map[*Writer]struct{}{w: {}})
	// Only a writer hears when its rows are visible, and a query that follows has to see those it flushed.
	_ = w.bus.Await(context.Background(), visibleWait, func() bool { return w.core.Status().VisibleWhereUp >= w.bus.flushed[w] })
	w.bus.Do(func(*rtps.Participant) { w.Remove() })
}

// Remove ends the writer at once. It is for callbacks, which have the bus locked.
func (w *Writer) Remove() {
	if !w.closed {
		w.closed = true
		w.room.forgetContext()
		w.bus.participant.Remove(w.local)
		delete(w.bus.writers, w)
		delete(w.bus.flushed, w)
	}
}
