package rtps

import (
	"bytes"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Source is one matched writer, as a reader's Instances see it.
type Source struct {
	all     *Instances
	writer  *wire.Endpoint
	alive   bool
	claimed map[*instance]struct{}
	unwatch func()
}

// Add starts following a writer, which is alive until its lease runs out.
func (all *Instances) Add(writer *wire.Endpoint) *Source {
	s := &Source{all: all, writer: writer, claimed: map[*instance]struct{}{}}
	s.setAlive(true)
	s.unwatch = all.engine.watch(writer.GUID, termsOf(writer, all.reader), func(alive bool) {
		if !alive {
			all.counts.LivelinessLost++
		}
		s.setAlive(alive)
	})
	return s
}

// Remove is for a writer that is no longer matched.
func (s *Source) Remove() {
	s.unwatch()
	s.setAlive(false)
}

func (s *Source) setAlive(alive bool) {
	if alive != s.alive {
		change, step := WriterLost, -1
		if s.alive = alive; alive {
			change, step = WriterAlive, 1
		}
		s.all.counts.AliveWriters += step
		s.all.notify(Notice{Change: change, Writer: s.writer, Key: s.writer.GUID.Bytes()})
	}
	if !alive {
		for in := range s.claimed {
			s.unregister(in, nil)
		}
	}
}

// outranks settles a tie by the lower GUID, as other stacks do, so that all readers choose the same owner.
func (s *Source) outranks(other *Source) bool {
	if s.writer.Strength != other.writer.Strength {
		return s.writer.Strength > other.writer.Strength
	}
	own, others := s.writer.GUID.Bytes(), other.writer.GUID.Bytes()
	return bytes.Compare(own[:], others[:]) < 0
}

// Admit reports whether the reader should get a sample, and gives its key. One whose key cannot be read is
// admitted under the writer's GUID, so that the reader can say what is wrong with it.
func (s *Source) Admit(sample *Sample) (key Key, admitted bool) {
	all := s.all
	key, serialised, err := all.keys.OfSample(sample.Payload)
	if err != nil {
		return s.writer.GUID.Bytes(), true
	}
	in := all.get(key, serialised)
	if s.claim(in, false); all.owns(s, in) {
		in.disposed = false
		all.deadlines.renew(key)
		if !all.tooSoon(in, sample.Stamp.UnixNano) {
			in.writer, in.takenAt = s.writer, sample.Stamp.UnixNano
			return key, true
		}
	}
	all.counts.Filtered++
	return key, false
}

// End takes the writer's word that an instance has ended.
func (s *Source) End(sample *Sample) {
	key, serialised, known := s.all.subject(sample)
	// A writer may dispose of what the reader never saw. But when it also unregisters, it is most often
	// repeating a disposal that was told and forgotten.
	if !known || s.all.byKey[key] == nil && sample.End != wire.Disposed {
		return
	}
	in := s.all.get(key, serialised)
	if sample.End&wire.Disposed != 0 && s.dispose(in, sample) {
		return
	}
	if sample.End&wire.Unregistered != 0 {
		s.unregister(in, sample)
	}
}

func (s *Source) claim(in *instance, disposed bool) {
	c := claim{s, s.all.engine.now, disposed}
	if i := slices.IndexFunc(in.claims, s.holds); i >= 0 {
		in.claims[i] = c
	} else {
		in.claims, s.claimed[in] = append(in.claims, c), struct{}{}
	}
}

func (s *Source) holds(c claim) bool { return c.source == s }

func (s *Source) dispose(in *instance, cause *Sample) (forgotten bool) {
	if s.claim(in, true); s.all.owns(s, in) && !in.disposed {
		in.disposed = true
		s.all.deadlines.forget(in.key)
		s.all.tell(Disposed, in, s.writer, cause)
	}
	return s.all.settle(in, s, cause)
}

func (s *Source) unregister(in *instance, cause *Sample) {
	in.claims = slices.DeleteFunc(in.claims, s.holds)
	delete(s.claimed, in)
	s.all.settle(in, s, cause)
}
