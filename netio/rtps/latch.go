package rtps

import (
	"slices"
	"sort"

	"github.com/sqlbusrt/sqlbusrt/netio/queue"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	// What an ended instance's sample costs beyond its payload.
	latchOverhead = 96
	// An instance that is disposed of and unregistered leaves two ends beside its samples.
	endedPerLive = 3
)

// Key identifies an instance of a topic.
type Key = [16]byte

// written is what a writer keeps beside a payload.
type written struct {
	time int64
	end  wire.End // when set, the payload is an instance's key hash, and then any serialised key
}

type entry = queue.Item[written]

type latched struct {
	seq     wire.Seq
	endedAt wire.Seq // the number of its instance's end, or 0
	entry
}

// slot is a place in the order of writing. It is stale once its sample has been replaced or forgotten.
type slot struct {
	seq    wire.Seq
	sample *latched
}

func (s slot) stale() bool { return s.sample.seq != s.seq }

// ring is the newest samples of one instance.
type ring struct {
	samples []*latched
	oldest  int
}

// latches keeps the newest samples of each instance, for readers that are late, or that the writer does not wait for.
type latches struct {
	depth int
	byKey map[Key]*ring
	order []slot
	count int // of the slots that are not stale

	// The samples of ended instances, and the ends themselves, stay until the readers that were there have them.
	ended      []*latched
	endedBytes int
	mostLive   int // the most samples that instances had at once, before they ended
}

func (l *latches) add(key Key, seq wire.Seq, meta written, payload []byte) {
	r := l.byKey[key]
	if r == nil {
		r = &ring{}
		l.byKey[key] = r
	}
	var sample *latched
	if len(r.samples) < l.depth || meta.end != 0 {
		sample = &latched{}
		r.samples = append(r.samples, sample)
		l.count++
	} else {
		sample, r.oldest = r.samples[r.oldest], (r.oldest+1)%l.depth
	}
	sample.seq, sample.Meta, sample.Payload = seq, meta, append(sample.Payload[:0], payload...)
	l.order = append(l.order, slot{seq, sample})
	if meta.end != 0 {
		delete(l.byKey, key)
		for _, s := range r.samples {
			s.endedAt = seq
			l.ended, l.endedBytes = append(l.ended, s), l.endedBytes+latchOverhead+len(s.Payload)
		}
	}
	l.mostLive = max(l.mostLive, l.count-len(l.ended))
	l.compact()
}

// forgetEnded drops the instances that ended up to seq, and later ones while they take more than budget. There
// is always room to end all instances at once, since a reader that misses an end keeps the instance.
func (l *latches) forgetEnded(seq wire.Seq, budget int) {
	for len(l.ended) > 0 && (l.ended[0].endedAt <= seq || l.endedBytes > budget && len(l.ended) > endedPerLive*l.mostLive) {
		l.endedBytes -= latchOverhead + len(l.ended[0].Payload)
		*l.ended[0] = latched{}
		l.ended = l.ended[1:]
		l.count--
	}
	l.compact()
}

func (l *latches) compact() {
	if len(l.order) > 2*l.count {
		l.order = slices.DeleteFunc(l.order, slot.stale)
	}
}

// from returns the first sample numbered seq or later, or nil. It leaves out instances that ended before joined.
func (l *latches) from(seq, joined wire.Seq) *latched {
	for _, s := range l.order[sort.Search(len(l.order), func(i int) bool { return l.order[i].seq >= seq }):] {
		if !s.stale() && (s.sample.endedAt == 0 || s.sample.endedAt >= joined) {
			return s.sample
		}
	}
	return nil
}
