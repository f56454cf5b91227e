package ingest

import (
	"net/netip"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/seal"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/record"
	"github.com/sqlbusrt/sqlbusrt/services/ring"
)

type matchID struct {
	writer wire.GUID
	reader wire.EntityID
}

// receiver turns datagrams into records for the writers that discover has matched.
type receiver struct {
	network *bus.Network
	key     *seal.Key
	ring    *ring.Ring
	send    func([]port.Datagram)
	engine  *rtps.Engine
	watcher watcher

	links    map[matchID]*rtps.Inbound
	sources  map[wire.GUID]*source
	departed []*source // whose last gap found no room
	starved  bool      // some source is waiting for room in the ring
}

func newReceiver(p port.Port, network *bus.Network, shared *ring.Ring, key *seal.Key) *receiver {
	r := &receiver{
		network: network, key: key, ring: shared,
		send:  func(batch []port.Datagram) { _ = p.Send(batch) }, // a lost answer is asked for again
		links: map[matchID]*rtps.Inbound{}, sources: map[wire.GUID]*source{},
	}
	r.engine = rtps.NewEngine(wire.Prefix{}, network.DatagramSize(), r.send)
	return r
}

// renew becomes a new participant with no matches, and returns the name of the old one.
func (r *receiver) renew() (former wire.Prefix) {
	r.unmatchAll()
	former = r.engine.Prefix()
	r.engine = rtps.NewEngine(bus.NewPrefix(), r.network.DatagramSize(), r.send)
	return former
}

func (r *receiver) handle(batch []port.Datagram) {
	for i := range batch {
		if r.network.Allowed(batch[i].Addr.Addr()) {
			r.engine.Handle(&batch[i])
		}
	}
}

func (r *receiver) match(m *link.Match) {
	id := matchID{m.Writer, m.Reader}
	if r.unmatch(id, false); m.Ended {
		return
	}
	l := rtps.Link{Writer: m.Writer, Reader: m.Reader, Addr: netip.AddrPortFrom(netip.AddrFrom4(m.IP), m.Port), Reliable: m.Reliable, Foreign: !m.Native}
	if m.Stream == 0 {
		r.links[id] = r.engine.Connect(l, rtps.Discard{})
		return
	}
	s := &source{
		receiver: r, lossless: m.Lossless && m.Reliable, wantsMarks: m.Native && m.Reliable,
		template: record.Record{Stream: m.Stream, Writer: m.Writer.Bytes()},
	}
	s.requestMark()
	s.link = r.engine.Connect(l, s)
	r.links[id], r.sources[m.Writer] = s.link, s
}

// unmatch counts what the writer will now never deliver. When it is we who leave, one of our own writers
// still has those samples in its backlog, for our successor.
func (r *receiver) unmatch(id matchID, leaving bool) {
	in, s := r.links[id], r.sources[id.writer]
	if in == nil {
		return
	}
	delete(r.links, id)
	recorded := s != nil && s.link == in
	if recorded && leaving && s.wantsMarks {
		in.Abort()
	} else {
		in.Close()
	}
	if recorded {
		if delete(r.sources, id.writer); !s.reportLoss() {
			r.departed = append(r.departed, s)
		}
	}
}

func (r *receiver) unmatchAll() {
	for id := range r.links {
		r.unmatch(id, true)
	}
}

// requestMarks is for a new journal, whose predecessor may have died before it sent them.
func (r *receiver) requestMarks() {
	for _, s := range r.sources {
		s.requestMark()
	}
}

func (r *receiver) mark(m *link.Mark) {
	if s := r.sources[m.Writer]; s != nil && s.wantsMarks {
		s.mark = wire.Mark{Route: wire.Route{Reader: s.link.Reader, Writer: m.Writer.Entity}, Progress: m.Progress}
		r.key.Sign(r.engine.Prefix(), m.Writer.Prefix, &s.mark)
		s.link.SetMark(&s.mark)
	}
}

// resume follows the journal's progress, which may have made room in the ring.
func (r *receiver) resume() {
	if r.starved && !r.ring.HalfFull() {
		r.starved = false
		r.departed = slices.DeleteFunc(r.departed, (*source).reportLoss)
		for _, s := range r.sources {
			s.reportLoss()
			s.link.Resume()
		}
	}
}
