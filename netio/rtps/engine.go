// Package rtps is the RTPS protocol as a state machine. It does no I/O and reads no clock: datagrams and
// the time go in, and datagrams come out through a function. Nothing in it is safe for concurrent use.
//
// An Engine moves user data between endpoints that were matched. A Participant adds the discovery that
// matches them.
package rtps

import (
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Time is a reading of any monotonic clock.
type Time = time.Duration

// Never is the deadline of an idle engine.
const Never = Time(math.MaxInt64)

// MaxSampleSize is the largest payload that is sent or taken.
const MaxSampleSize = 32 << 20

// Deadlines are rounded up to this, so that many endpoints share one wake-up.
const timerGrain = time.Millisecond

// Engine routes submessages to one participant's endpoints, and runs their timers.
type Engine struct {
	now      Time
	out      outbox
	count    int32 // numbers heartbeats and acknowledgements; it never restarts, even for a peer matched anew
	writers  map[wire.EntityID]*Writer
	inbound  map[wire.GUID][]*Inbound
	buffers  pool
	timers   []*timer
	deadline Time

	// Both are empty unless somebody uses liveliness.
	beacons []*beacon
	signs   map[witness]*sign

	// announce takes the unreliable announcements of participants, which need no match.
	announce func(source netip.Addr, d *wire.Data)

	// Consecutive submessages nearly always come from one writer.
	cachedWriter  wire.GUID
	cachedInbound []*Inbound

	message wire.Message
	data    wire.Data
	sample  Sample
}

// NewEngine returns an engine that gives datagrams of at most datagramSize bytes to send, which must not
// keep them.
func NewEngine(prefix wire.Prefix, datagramSize int, send func([]port.Datagram)) *Engine {
	return &Engine{
		out:      newOutbox(prefix, datagramSize, send),
		writers:  map[wire.EntityID]*Writer{},
		inbound:  map[wire.GUID][]*Inbound{},
		signs:    map[witness]*sign{},
		deadline: Never,
	}
}

// Prefix names the participant.
func (e *Engine) Prefix() wire.Prefix { return e.out.source }

// SetTime tells the engine the time, without running timers.
func (e *Engine) SetTime(now Time) { e.now = max(e.now, now) }

// Flush sends what earlier calls have queued.
func (e *Engine) Flush() { e.out.flush() }

// Handle takes one datagram, and returns who sent it.
func (e *Engine) Handle(datagram *port.Datagram) wire.Prefix {
	m := &e.message
	m.Reset(datagram.Data)
	for m.Next() {
		if m.Destination != e.out.source && m.Destination != (wire.Prefix{}) {
			continue
		}
		switch m.Kind {
		case wire.KindData, wire.KindDataFrag:
			e.handleData(datagram)
		case wire.KindHeartbeat, wire.KindGap:
			e.handleWriterControl()
		default:
			e.handleReaderControl()
		}
	}
	return m.Source
}

func (e *Engine) handleData(datagram *port.Datagram) {
	m, d, s := &e.message, &e.data, &e.sample
	if !m.Data(d) {
		return
	}
	if len(e.signs) > 0 {
		e.renewLeases(d.Writer, d.Writer.User() || d.AssertsParticipant())
	}
	if d.Writer == wire.ParticipantWriter && e.announce != nil {
		e.announce(datagram.Addr.Addr(), d)
		return
	}
	s.Seq, s.Time, s.Stamp = d.Seq, m.Time, datagram.Stamp
	s.Payload, s.Gone, s.End, s.Whole, s.KeyHash = d.Payload, d.Gone, d.End, d.Whole, d.KeyHash
	for _, in := range e.from(d.Writer) {
		if in.addressed(d.Route) {
			in.onData(d, s)
		}
	}
}

func (e *Engine) handleWriterControl() {
	var heartbeat wire.Heartbeat
	var gap wire.Gap
	switch m := &e.message; {
	case m.Kind == wire.KindHeartbeat && m.Heartbeat(&heartbeat):
		e.renewLeases(heartbeat.Writer, heartbeat.Liveliness)
		for _, in := range e.from(heartbeat.Writer) {
			if in.addressed(heartbeat.Route) {
				in.onHeartbeat(&heartbeat)
			}
		}
	case m.Kind == wire.KindGap && m.Gap(&gap):
		for _, in := range e.from(gap.Writer) {
			if in.addressed(gap.Route) {
				in.onGap(&gap)
			}
		}
	}
}

func (e *Engine) handleReaderControl() {
	var ack wire.AckNack
	var nack wire.NackFrag
	var mark wire.Mark
	switch m := &e.message; {
	case m.Kind == wire.KindAckNack && m.AckNack(&ack):
		if o := e.to(ack.Route); o != nil {
			o.onAckNack(&ack)
		}
	case m.Kind == wire.KindNackFrag && m.NackFrag(&nack):
		if o := e.to(nack.Route); o != nil {
			o.onNackFrag(&nack)
		}
	case m.Kind == wire.KindMark && m.Mark(&mark):
		if o := e.to(mark.Route); o != nil {
			o.onMark(mark)
		}
	}
}

// from returns the matches of a writer of the current message's sender.
func (e *Engine) from(writer wire.EntityID) []*Inbound {
	if id := (wire.GUID{Prefix: e.message.Source, Entity: writer}); id != e.cachedWriter {
		e.cachedWriter, e.cachedInbound = id, e.inbound[id]
	}
	return e.cachedInbound
}

// to returns the reliable match between one of our writers and a reader of the current message's sender.
func (e *Engine) to(r wire.Route) *outbound {
	if w := e.writers[r.Writer]; w != nil {
		if o := w.byReader[wire.GUID{Prefix: e.message.Source, Entity: r.Reader}]; o != nil && o.Reliable {
			return o
		}
	}
	return nil
}

func (e *Engine) setInbound(writer wire.GUID, matches []*Inbound) {
	e.cachedWriter, e.cachedInbound = wire.GUID{}, nil
	if len(matches) == 0 {
		delete(e.inbound, writer)
	} else {
		e.inbound[writer] = matches
	}
}

func (e *Engine) nextCount() int32 {
	e.count++
	return e.count
}

// without returns a copy of list that lacks item, so that a loop over list is not disturbed.
func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(t T) bool { return t == item })
}
