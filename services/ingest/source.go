package ingest

import (
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/record"
)

// source puts one writer's samples into the ring, and accounts for those that it cannot.
type source struct {
	receiver   *receiver
	link       *rtps.Inbound
	lossless   bool
	wantsMarks bool
	template   record.Record
	loss       record.Record // a gap that has not been reported yet, when its Kind is set
	mark       wire.Mark
}

// Deliver refuses a sample only from a writer that may be slowed.
func (s *source) Deliver(sample *rtps.Sample) bool {
	ring := s.receiver.ring
	r := s.template
	r.Kind, r.Seq, r.Payload = record.Sample, sample.Seq, sample.Payload
	r.Time, r.Arrived, r.Source = sample.Time, sample.Stamp.UnixNano, uint8(sample.Stamp.Source)
	if r.Time == wire.NoTime {
		r.Time = r.Arrived
	}
	if sample.Gone {
		r.Kind, r.Payload = record.Skip, nil
	}
	switch {
	case !ring.Fits(&r):
		s.Lose(r.Seq, r.Seq, rtps.TooLarge)
	case s.loss.Kind == 0 && ring.Put(&r):
	case s.loss.Kind != 0 && ring.HasRoom(&r) && s.reportLoss() && ring.Put(&r):
	case s.lossless:
		s.receiver.starved = true
		return false
	default:
		s.lose(r.Seq, r.Seq, ring.OverflowCause())
	}
	s.receiver.watcher.note(&r)
	return true
}

// Lose reports samples that never arrived.
func (s *source) Lose(first, last wire.Seq, cause rtps.Cause) {
	s.lose(first, last, record.Cause(cause))
	s.reportLoss()
}

// Acknowledge is how a lossless writer is slowed before the ring is full.
func (s *source) Acknowledge(waiting int64) int64 {
	if s.lossless && s.receiver.ring.HalfFull() {
		s.receiver.starved = true
		return 0
	}
	return waiting
}

// lose starts a gap or extends it. When even the ring's reserve is used up, a gap of another cause is
// added to the one that is waiting, so the count stays right.
func (s *source) lose(first, last wire.Seq, cause record.Cause) {
	if s.loss.Kind == 0 || s.loss.Cause != cause && s.reportLoss() {
		s.loss = s.template
		s.loss.Kind, s.loss.Cause, s.loss.Seq, s.loss.Arrived = record.Gap, cause, first, time.Now().UnixNano()
	}
	s.loss.Last, s.receiver.starved = last, true
}

// reportLoss reports whether no gap is left waiting.
func (s *source) reportLoss() bool {
	if s.loss.Kind != 0 && !s.receiver.ring.Put(&s.loss) {
		s.receiver.starved = true
		return false
	}
	s.loss.Kind = 0
	return true
}

// requestMark has the journal say what it already holds of this writer. With the ring full the journal is
// about to send marks anyway.
func (s *source) requestMark() {
	if r := s.template; s.wantsMarks {
		r.Kind = record.Matched
		s.receiver.ring.Put(&r)
	}
}
