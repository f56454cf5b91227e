package bus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	// Long enough for a recorder to be restarted.
	recorderGrace = 5 * time.Second
	visibleWait   = 2 * time.Second
)

// The ways in which Flush fails.
var (
	ErrNoRecorder = errors.New("no recorder takes the topic")
	ErrLost       = errors.New("samples were lost")
)

// Flush returns once a recorder holds, on disk, everything written before the call. It does not repeat a loss
// that was reported before it was called.
func (w *Writer) Flush(ctx context.Context) error {
	return w.flush(ctx, func(s rtps.Status) wire.Seq { return s.Durable })
}

// FlushVisible is Flush, and also waits until the samples are in their table wherever the database is up.
func (w *Writer) FlushVisible(ctx context.Context) error {
	err := w.flush(ctx, func(s rtps.Status) wire.Seq { return s.VisibleWhereUp })
	if err == nil && w.Status().Refused {
		err = fmt.Errorf("topic %q: the samples are durable, but the database refuses them for now; "+
			"the log of `sqlbus up` says why, and they are stored once that is mended", w.local.Topic)
	}
	return err
}

func (w *Writer) flush(ctx context.Context, reached func(rtps.Status) wire.Seq) (err error) {
	b := w.bus
	if !w.core.UntilDurable {
		return fmt.Errorf("topic %q: a best-effort writer keeps no backlog, so it cannot be flushed", w.local.Topic)
	}
	var target, reported wire.Seq
	b.Do(func(*rtps.Participant) { target, reported = w.core.Last(), w.reportedLost })
	// The waits take turns: without limit while there is a recorder, and briefly while there is none.
	for done, orphaned := false, false; !done; orphaned = !orphaned {
		limit := Forever
		if orphaned {
			limit = recorderGrace
		}
		err = b.Await(ctx, limit, func() bool {
			s := w.core.Status()
			done = reached(s) >= target
			return done || w.closed || (s.Recorders == 0) != orphaned
		})
		b.Do(func(*rtps.Participant) {
			if done {
				b.flushed[w] = max(b.flushed[w], target)
				err = w.reportLoss(reported, target)
			} else {
				err = w.explain(err)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// reportLoss fails if samples after reported may have been lost. A loss past target stays for the next flush too.
func (w *Writer) reportLoss(reported, target wire.Seq) error {
	lost := min(w.core.Status().LastLost, target)
	if lost <= reported {
		return nil
	}
	w.reportedLost = max(w.reportedLost, lost)
	return fmt.Errorf("topic %q: %w, up to number %d: the table sqlbus_gaps has the counts and causes, "+
		"and a lossless writer waits instead of overflowing", w.local.Topic, ErrLost, lost)
}

// explain returns why a flush cannot go on after a wait, or nil.
func (w *Writer) explain(err error) error {
	switch s := w.core.Status(); {
	case w.closed:
		return ErrClosed
	case errors.Is(err, ErrTimeout):
		return w.noRecorder()
	case err != nil && s.Recorders == 0:
		return fmt.Errorf("%w (%w)", w.noRecorder(), err)
	}
	return err
}

// NoRecorder explains why no recorder confirms the writer's samples.
func (w *Writer) NoRecorder() (err error) {
	w.bus.Do(func(*rtps.Participant) { err = w.noRecorder() })
	return err
}

func (w *Writer) noRecorder() error {
	advice := "start `sqlbus up` with the same interface and domain"
	if w.core.Status().Strangers > 0 {
		advice = "the recorder on this bus has another site key; point SQLBUS_KEY_FILE at what its `sqlbus key export` prints"
	}
	return fmt.Errorf("%w %q: %s", ErrNoRecorder, w.local.Topic, advice)
}

// Status is how the writer stands with its readers and recorders.
func (w *Writer) Status() (s rtps.Status) {
	w.bus.Do(func(*rtps.Participant) { s = w.core.Status() })
	return s
}

// AwaitFlushed waits, briefly, until what this bus's writers have flushed is in its tables.
func (b *Bus) AwaitFlushed(ctx context.Context) error {
	var wanted map[*Writer]wire.Seq
	b.Do(func(*rtps.Participant) { wanted = maps.Clone(b.flushed) })
	err := b.Await(ctx, visibleWait, func() bool {
		visible := func(w *Writer, seq wire.Seq) bool { return w.closed || w.core.Status().VisibleWhereUp >= seq }
		maps.DeleteFunc(b.flushed, visible)
		maps.DeleteFunc(wanted, visible)
		return len(wanted) == 0
	})
	if !errors.Is(err, ErrTimeout) {
		return err
	}
	// insert is far behind, and waiting for these again would not help.
	b.Do(func(*rtps.Participant) {
		maps.DeleteFunc(b.flushed, func(w *Writer, seq wire.Seq) bool { return wanted[w] == seq })
	})
	return nil
}
