package rtps

import (
	"slices"
	"sort"

	"github.com/sqlbusrt/sqlbusrt/netio/queue"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Key identifies an instance of a topic.
type Key = [16]byte

// written is what a writer keeps beside a payload.
type written struct {
	time int64
	gone bool // the payload is the key of an instance that has ended
}

type entry = queue.Item[written]

type latched struct {
	seq wire.Seq
	entry
}

// slot is a place in the order of writing. It is stale once its instance has been written again.
type slot struct {
	seq    wire.Seq
	latest *latched
}

func (s slot) stale() bool { return s.latest.seq != s.seq }

// latches keeps the newest sample of each instance, for the late readers of a transient-local writer.
type latches struct {
	byKey map[Key]*latched
	order []slot
}

func (l *latches) set(key Key, seq wire.Seq, meta written, payload []byte) {
	latest := l.byKey[key]
	if latest == nil {
		latest = &latched{}
		l.byKey[key] = latest
	}
	latest.seq, latest.Meta, latest.Payload = seq, meta, append(latest.Payload[:0], payload...)
	if meta.gone {
		delete(l.byKey, key)
	} else {
		l.order = append(l.order, slot{seq, latest})
	}
	if len(l.order) > 2*len(l.byKey) {
		l.order = slices.DeleteFunc(l.order, slot.stale)
	}
}

// from returns the first sample numbered seq or later, or nil.
func (l *latches) from(seq wire.Seq) *latched {
	for _, s := range l.order[sort.Search(len(l.order), func(i int) bool { return l.order[i].seq >= seq }):] {
		if !s.stale() {
			return s.latest
		}
	}
	return nil
}
