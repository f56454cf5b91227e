package bus

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	// A burst is this many writes in a row, each sooner after the last than a send takes. Anything slower,
	// and the handful of samples in a sensor's cycle, goes out sample by sample.
	burstLength = 16
	burstGap    = 10 * time.Microsecond
	// A pause wears a streak down by its length, so a long burst outlasts a preemption but not a cycle.
	maxStreak = 4 * burstLength

	batchBytes = 56 << 10
	batchAge   = 200 * time.Microsecond

	catchUpEvery = time.Millisecond
)

// batching holds the samples of a burst back, so that they share datagrams and system calls.
type batching struct {
	streak    int
	wroteAt   rtps.Time
	held      []*Writer
	heldBytes int
	heldSince rtps.Time

	burstStarted chan struct{}
}

// wrote sends the sample that was just added to w, or holds it.
func (b *Bus) wrote(w *Writer, size int, now rtps.Time) {
	if pause := now - b.wroteAt; pause > burstGap {
		b.streak = max(0, b.streak-int(pause/burstGap))
	} else {
		b.streak = min(b.streak+1, maxStreak)
	}
	b.wroteAt = now
	first := len(b.held) == 0
	if first {
		b.heldSince = now
	}
	if !w.held {
		w.held, b.held = true, append(b.held, w)
	}
	b.heldBytes += size + wire.TimestampSize + wire.DataOverhead
	bursting := b.streak >= burstLength
	if bursting && b.heldBytes < batchBytes && now-b.heldSince < batchAge {
		if first {
			signal(b.burstStarted)
		}
		return
	}
	b.release()
	if bursting || now-b.receivedAt > catchUpEvery {
		b.catchUp()
	}
	b.wroteAt = b.now()
}

func (b *Bus) release() {
	for _, w := range b.held {
		w.held = false
		w.core.Push()
	}
	clear(b.held)
	b.held, b.heldBytes = b.held[:0], 0
	b.finish(nil)
}

// endBurst sends what is held: whoever is about to wait may be waiting for the answer to it.
func (b *Bus) endBurst() {
	b.streak = 0
	if len(b.held) > 0 {
		b.release()
	}
}

// finishBursts sends the tail of a burst, which no later write will. With one P its running at all shows that
// the writer has paused. With more it watches for the pause, sleeping in the kernel because Go rounds a short
// sleep up to a millisecond.
func (b *Bus) finishBursts() {
	nap := unix.NsecToTimespec(int64(batchAge / 4))
	for range b.burstStarted {
		b.mu.Lock()
		for seen := rtps.Never; seen != b.wroteAt && b.streak >= burstLength && runtime.GOMAXPROCS(0) > 1; {
			seen = b.wroteAt
			b.mu.Unlock()
			_ = unix.Nanosleep(&nap, nil) // waking early does no harm
			b.mu.Lock()
		}
		b.release()
		b.mu.Unlock()
	}
}
