package sqlbusrt

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// ErrUnreadable is returned for a sample that is not of the reader's type. The reader carries on after it.
var ErrUnreadable = errors.New("unreadable sample")

// Sample is a value and where it came from.
type Sample[T any] struct {
	Value   T
	Time    time.Time // at the source
	Arrived time.Time // the kernel's stamp
	Writer  GUID
	Seq     int64  // the writer's count, from 1
	Change  Change // Written, unless the reader has the option Changes
}

// Reader receives the samples of one topic. Concurrent callers each get different samples.
type Reader[T any] struct {
	reader *bus.Reader
	codec  *cdr.Codec[T]

	// These are guarded by the bus's lock.
	keys     *cdr.Keys[T]     // nil unless a policy needs them
	checked  *wire.Endpoint   // the last writer whose type was found right
	verdicts map[string]error // by the IDL that a writer announced
}

// NewReader announces a reader, and returns once the writers that are on the bus know of it.
func NewReader[T any](b *Bus, topic string, options ...Option) (*Reader[T], error) {
	spec, codec, err := describe[T](topic, false, options)
	if err != nil {
		return nil, err
	}
	spec.Traits |= wire.AnyType
	r := &Reader[T]{codec: codec, verdicts: map[string]error{}}
	if spec.NeedsKeys() {
		if r.keys, err = codec.NewKeys(); err != nil {
			return nil, err
		}
		spec.Keys = r.keys
	}
	if r.reader, err = b.bus.NewReader(spec); err != nil {
		return nil, err
	}
	return r, b.bus.Settle(context.Background())
}

// Read waits for the next sample. It reuses the slices in s, so with the same s and ctx it allocates nothing.
func (r *Reader[T]) Read(ctx context.Context, s *Sample[T]) error {
	return r.reader.Take(ctx, func(received *bus.Received) error {
		info := &received.Meta
		if err := r.decode(received, &s.Value); err != nil {
			return fmt.Errorf("%w on topic %q from writer %s: %w", ErrUnreadable, info.Writer.Topic, info.Writer.GUID, err)
		}
		s.Time, s.Arrived = time.Unix(0, info.Time), time.Unix(0, info.Arrived)
		s.Seq, s.Change = info.Seq, Change(info.Change)
		info.Writer.GUID.Put((*[16]byte)(&s.Writer))
		return nil
	})
}

func (r *Reader[T]) decode(received *bus.Received, value *T) error {
	change := received.Meta.Change
	if change.OfWriter() {
		*value = *new(T)
		return nil
	}
	if err := r.check(received.Meta.Writer); err != nil {
		return err
	}
	if Change(change) != Written {
		return r.keys.Decode(received.Payload, value)
	}
	return r.codec.Decode(received.Payload, value)
}

// check compares the writer's fields with ours. Other DDS programs announce none, and were matched by name.
func (r *Reader[T]) check(writer *wire.Endpoint) error {
	if writer == r.checked || writer.IDL == "" {
		return nil
	}
	verdict, known := r.verdicts[writer.IDL]
	if !known {
		var theirs *types.Type
		if theirs, verdict = idl.ParseAnnounced(writer.IDL); verdict == nil {
			verdict = types.Mismatch(theirs, r.codec.Type())
		}
		r.verdicts[writer.IDL] = verdict
	}
	if verdict == nil {
		r.checked = writer
	}
	return verdict
}

// All yields samples, each the caller's to keep. Its last error is the end of ctx or ErrClosed; after an
// ErrUnreadable it goes on.
func (r *Reader[T]) All(ctx context.Context) iter.Seq2[Sample[T], error] {
	return func(yield func(Sample[T], error) bool) {
		var s Sample[T]
		for {
			s = Sample[T]{}
			err := r.Read(ctx, &s)
			if !yield(s, err) || err != nil && !errors.Is(err, ErrUnreadable) {
				return
			}
		}
	}
}

// Lost counts the samples that matched writers published and this reader will never get.
func (r *Reader[T]) Lost() int64 { return r.reader.Lost() }

// Stats returns the reader's counts.
func (r *Reader[T]) Stats() ReaderStats {
	s := r.reader.Stats()
	return ReaderStats{
		Lost: s.Lost, Replaced: s.Replaced, Expired: s.Expired, Filtered: s.Filtered,
		DeadlinesMissed: s.DeadlinesMissed, LivelinessLost: s.LivelinessLost, AliveWriters: s.AliveWriters,
	}
}

// Close ends the reader. A reliable reader that is neither read nor closed ends up holding its writers back.
func (r *Reader[T]) Close() { r.reader.Close() }
