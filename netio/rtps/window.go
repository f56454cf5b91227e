package rtps

import "github.com/sqlbusrt/sqlbusrt/netio/wire"

const (
	minWindow     = 32 << 10
	initialWindow = 128 << 10 // fits Linux's default socket buffer
	maxWindow     = 1 << 20
)

// window bounds the bytes in flight to one reader. It grows as they are acknowledged and halves on loss, so
// that a fast writer finds the size of the reader's socket buffer instead of overrunning it.
type window struct {
	size     int
	inFlight int
	unasked  int      // sent since the last heartbeat
	halvedAt wire.Seq // losses up to here were caused before the last halving

	repaired   int // at the time repairedAt
	repairedAt Time
}

func newWindow() window { return window{size: initialWindow} }

func (w *window) closed() bool      { return w.inFlight >= w.size }
func (w *window) wantsAnswer() bool { return w.unasked >= w.size/4 || w.closed() }
func (w *window) asked()            { w.unasked = 0 }

func (w *window) spend(bytes int) {
	w.inFlight += bytes
	w.unasked += bytes
}

// release frees the share of what is in flight that the acknowledged samples make up.
func (w *window) release(acknowledged, outstanding wire.Seq) {
	freed := w.inFlight
	if acknowledged < outstanding {
		freed = int(float64(freed) * float64(acknowledged) / float64(outstanding))
	}
	w.inFlight -= freed
	if w.halvedAt > 0 {
		freed /= 32
	}
	w.size = min(w.size+freed, maxWindow)
}

// mayRepair bounds what one batch of requests can make the writer send. The reader asks again for the rest.
func (w *window) mayRepair(now Time) bool {
	if now != w.repairedAt {
		w.repaired, w.repairedAt = 0, now
	}
	return w.repaired < w.size
}

func (w *window) repair(seq, sent wire.Seq, bytes int) {
	if w.repaired += bytes; seq > w.halvedAt {
		w.size, w.halvedAt = max(w.size/2, minWindow), sent
	}
}
