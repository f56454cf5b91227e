package ingest

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/record"
)

// A watcher that falls further behind than this misses timings. It never holds ingest up.
const timingBacklog = 16 * link.PerPacket

// watcher tells rt-bench when each sample was taken in. While none is connected it costs one comparison.
type watcher struct {
	*peer
	timings []link.Timing // without capacity while nobody is connected
}

func (w *watcher) greet() {
	if w.accept() {
		w.timings = make([]link.Timing, 0, timingBacklog)
	}
}

func (w *watcher) note(r *record.Record) {
	if len(w.timings) < cap(w.timings) {
		w.timings = append(w.timings, link.Timing{Seq: r.Seq, Time: r.Time, Arrived: r.Arrived, Taken: time.Now().UnixNano()})
	}
}

func (w *watcher) report() {
	for len(w.timings) > 0 {
		n := min(len(w.timings), link.PerPacket)
		switch err := link.Send(w.peer, w.timings[:n]...); {
		case err == nil:
			w.timings = slices.Delete(w.timings, 0, n)
		case errors.Is(err, unix.EAGAIN):
			return
		default:
			w.hangUp()
			w.timings = nil
		}
	}
}
