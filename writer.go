package sqlbusrt

import (
	"context"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Writer publishes samples of a struct type on one topic. It is safe for concurrent use.
type Writer[T any] struct {
	writer *bus.Writer
	codec  *cdr.Codec[T]

	mu      sync.Mutex
	value   T // the codec takes a pointer, and one to Write's argument would allocate
	payload []byte
	keys    *cdr.Keys[T] // from the first end of a key
}

// NewWriter announces a writer, and returns once the readers that are on the bus know of it.
func NewWriter[T any](b *Bus, topic string, options ...Option) (*Writer[T], error) {
	spec, codec, err := describe[T](topic, true, options)
	if err != nil {
		return nil, err
	}
	writer, err := b.bus.NewWriter(spec)
	if err != nil {
		return nil, err
	}
	return &Writer[T]{writer: writer, codec: codec}, b.bus.Settle(context.Background())
}

// Write publishes a sample with the present time. It allocates nothing once the backlog has reached its
// working size, and waits only when a reliable reader is a whole backlog behind.
func (w *Writer[T]) Write(value T) error { return w.write(&value, bus.Now) }

// WriteAt is Write with the time at which the sample was taken.
func (w *Writer[T]) WriteAt(value T, at time.Time) error {
	ns, err := bus.SourceTime(at)
	if err != nil {
		return err
	}
	return w.write(&value, ns)
}

func (w *Writer[T]) write(value *T, sourceTime int64) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.value = *value
	if w.payload, err = w.codec.Append(w.payload[:0], &w.value); err != nil {
		return err
	}
	return w.writer.Write(context.Background(), sourceTime, w.payload)
}

// Dispose tells readers that the key of value no longer exists. Its other fields do not matter.
func (w *Writer[T]) Dispose(value T) error { return w.end(&value, wire.Disposed) }

// Unregister tells readers that this writer has stopped writing the key of value.
func (w *Writer[T]) Unregister(value T) error { return w.end(&value, wire.Unregistered) }

func (w *Writer[T]) end(value *T, end wire.End) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.keys == nil {
		keys, err := w.codec.NewKeys()
		if err != nil {
			return err
		}
		w.keys = keys
	}
	w.value = *value
	hash, key, err := w.keys.Of(&w.value)
	if err == nil {
		err = w.keys.Decode(key, &w.value) // which clears the other fields
	}
	if err == nil {
		w.payload, err = w.codec.Append(w.payload[:0], &w.value)
	}
	if err != nil {
		return err
	}
	return w.writer.End(context.Background(), end, w.payload, hash, key)
}

// AssertLiveliness shows that the writer is alive, as a Write also does.
func (w *Writer[T]) AssertLiveliness() error { return w.writer.Assert() }

// Stats returns the writer's counts.
func (w *Writer[T]) Stats() WriterStats {
	var s WriterStats
	s.DeadlinesMissed, s.LivelinessLost = w.writer.Broken()
	return s
}

// Flush returns once a recorder holds everything written so far on disk. See ErrNoRecorder and ErrLost.
func (w *Writer[T]) Flush(ctx context.Context) error { return w.writer.Flush(ctx) }

// FlushVisible is Flush, and also waits until a query would see the samples, unless the database is down.
func (w *Writer[T]) FlushVisible(ctx context.Context) error { return w.writer.FlushVisible(ctx) }

// WaitForReaders returns once n readers, not counting recorders, will get the next sample.
func (w *Writer[T]) WaitForReaders(ctx context.Context, n int) error {
	return w.writer.WaitForReaders(ctx, n)
}

// Close waits while readers are still acknowledging what was written, and ends the writer.
func (w *Writer[T]) Close() { w.writer.Close() }
