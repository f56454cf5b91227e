package bus

import (
	"context"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	// Closing waits for as long as readers keep acknowledging at least this often.
	lingerTime = 2 * time.Second
	// A busy recorder may need this long to notice a new writer.
	noticeTime = time.Second
)

// linger waits until the writers' samples are acknowledged, or until that stops advancing. The set is read
// only with the bus locked.
func (b *Bus) linger(writers map[*Writer]struct{}) {
	b.awaitRecorders(writers)
	behind := func() (n wire.Seq) {
		for w := range writers {
			n += w.core.Last() - w.core.Status().Acknowledged
		}
		return n
	}
	var before wire.Seq
	b.Do(func(*rtps.Participant) {
		b.endBurst()
		for w := range writers {
			w.core.Solicit()
		}
		before = behind()
	})
	for now := before; before > 0; before = now {
		if b.Await(context.Background(), lingerTime, func() bool { now = behind(); return now < before }) != nil {
			return
		}
	}
}

// awaitRecorders keeps a writer that has only just started from leaving with samples that a recorder was
// about to take.
func (b *Bus) awaitRecorders(writers map[*Writer]struct{}) {
	remaining := func() (longest time.Duration) {
		for w := range writers {
			if s := w.core.Status(); w.core.UntilDurable && s.Durable < w.core.Last() && s.Recorders+s.Strangers == 0 {
				longest = max(longest, w.createdAt+noticeTime-b.now())
			}
		}
		return longest
	}
	var limit time.Duration
	b.Do(func(*rtps.Participant) { limit = remaining() })
	_ = b.Await(context.Background(), limit, func() bool { return remaining() == 0 }) // there may be no recorder at all
}
