package rtps

import (
	"bytes"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Keys finds which instance something belongs to. Each method gives its key hash, and its serialised key, which
// lasts until the next call.
type Keys interface {
	OfSample(payload []byte) (Key, []byte, error)
	OfKey(serialised []byte) (Key, []byte, error)
	OfHash(hash Key) (Key, []byte, error) // it fails unless the hash is the key itself
}

// Instances applies a reader's policies across all of its writers: liveliness, ownership, deadlines and the time
// filter. It knows an instance only while a live writer has it registered.
type Instances struct {
	engine    *Engine
	reader    *wire.Endpoint
	keys      Keys
	notify    func(Notice)
	byKey     map[Key]*instance
	deadlines deadlines
	counts    Counts
}

// Counts are what a reader's policies have come to.
type Counts struct {
	Filtered        int64
	DeadlinesMissed int64
	LivelinessLost  int64
	AliveWriters    int
}

type instance struct {
	key        Key
	serialised []byte
	claims     []claim
	disposed   bool           // it is kept only so that its owner's word stands against weaker writers
	writer     *wire.Endpoint // of the last sample that was taken, or nil
	takenAt    int64          // when that arrived
}

// claim is a writer's registration of an instance.
type claim struct {
	source   *Source
	wroteAt  Time
	disposed bool
}

// NewInstances follows a reader's instances. Without keys it follows only its writers.
func (e *Engine) NewInstances(reader *wire.Endpoint, keys Keys, notify func(Notice)) *Instances {
	all := &Instances{engine: e, reader: reader, keys: keys, notify: notify, byKey: map[Key]*instance{}}
	all.deadlines.start(e, reader.Deadline, func(key Key) {
		in := all.byKey[key]
		all.tell(DeadlineMissed, in, in.writer, nil)
	})
	return all
}

// Counts returns the counts so far.
func (all *Instances) Counts() Counts {
	all.counts.DeadlinesMissed = all.deadlines.missed()
	return all.counts
}

func (all *Instances) tell(change Change, in *instance, writer *wire.Endpoint, cause *Sample) {
	all.notify(Notice{Change: change, Writer: writer, Key: in.key, Serialised: in.serialised, Cause: cause})
}

func (all *Instances) get(key Key, serialised []byte) *instance {
	in := all.byKey[key]
	if in == nil {
		in = &instance{key: key, serialised: bytes.Clone(serialised)}
		all.byKey[key] = in
	}
	return in
}

// subject returns the key of an end. Cyclone DDS names it by its serialised key, and Fast DDS by its hash alone.
func (all *Instances) subject(end *Sample) (key Key, serialised []byte, known bool) {
	identify := all.keys.OfKey
	if end.Whole {
		identify = all.keys.OfSample
	}
	key, serialised, err := identify(end.Payload)
	if err == nil || end.KeyHash == nil {
		return key, serialised, err == nil
	}
	if in := all.byKey[Key(end.KeyHash)]; in != nil {
		return in.key, in.serialised, true
	}
	key, serialised, err = all.keys.OfHash(Key(end.KeyHash))
	return key, serialised, err == nil
}

// settle forgets an instance, after a writer's word or loss, unless another still holds it to be alive.
func (all *Instances) settle(in *instance, last *Source, cause *Sample) (forgotten bool) {
	held := slices.ContainsFunc(in.claims, func(c claim) bool { return !c.disposed })
	if held && (all.reader.Exclusive || !in.disposed) {
		return false
	}
	if !in.disposed {
		all.tell(Unregistered, in, last.writer, cause)
	}
	for _, c := range in.claims {
		delete(c.source.claimed, in)
	}
	all.deadlines.forget(in.key)
	delete(all.byKey, in.key)
	return true
}

// owns reports whether the reader listens to the source about an instance.
func (all *Instances) owns(s *Source, in *instance) bool {
	period := all.reader.Deadline
	return !all.reader.Exclusive || !slices.ContainsFunc(in.claims, func(c claim) bool {
		return c.source.alive && c.source.outranks(s) && (period == 0 || all.engine.now-c.wroteAt <= period)
	})
}

// tooSoon applies the time filter. Repaired samples arrive out of order, and the clock may be stepped, so the
// distance counts in either direction.
func (all *Instances) tooSoon(in *instance, arrived int64) bool {
	return in.writer != nil && Time(arrived-in.takenAt).Abs() < all.reader.Spacing
}
