package rtps

import (
	"net/netip"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const typeRequestBacklog = 1 << 20

// lookup carries requests to the TypeLookup services of peers, and their replies. Package xtypes knows what is in them.
//
// Each address has a request writer of its own, so that a request troubles nobody else. It is not each peer,
// because Cyclone's participants in one process share an address, a service and their view of our writer.
type lookup struct {
	// OnTypeReply, when set, gets the payload of each reply, which is valid only during the call. It may answer
	// another participant's request, and come from another peer than was asked.
	OnTypeReply func(from *Peer, payload []byte)

	typeRequests map[netip.AddrPort]*Writer
	typeRouter   *Writer  // the engine's one writer of that id, through which acknowledgements find the others
	typeSeq      wire.Seq // new writers start after it, since a peer that we forgot may still remember us
	typeReplies  map[*Peer]*Inbound
}

func newLookup(e *Engine) lookup {
	return lookup{
		typeRequests: map[netip.AddrPort]*Writer{},
		typeRouter:   e.NewWriter(wire.TypeRequestWriter, WriterConfig{}),
		typeReplies:  map[*Peer]*Inbound{},
	}
}

// RequestTypes sends a request, reliably, to the TypeLookup service at the peer's address. It reports whether
// there is one that takes requests.
func (p *Participant) RequestTypes(peer *Peer, payload []byte) bool {
	w := p.typeRequests[peer.to.addr]
	if w == nil || !w.MakeRoom(len(payload)) {
		return false
	}
	// The heartbeat at the match may have come before the peer knew us. By now it does, so do not wait for the timer.
	if w.Status().Readers < len(w.readers) {
		w.Solicit()
	}
	w.Add(p.config.WallClock(), Key{}, payload)
	w.Push()
	return true
}

func (p *Participant) connectLookup(peer *Peer) {
	addr := peer.to.addr
	if peer.Builtins&wire.HasTypeRequestReader != 0 {
		if p.typeRequests[addr] == nil {
			p.typeRequests[addr] = p.newRequestWriter()
		}
		w, reader := p.typeRequests[addr], wire.GUID{Prefix: peer.Prefix, Entity: wire.TypeRequestReader}
		w.Match(Subscription{Reader: reader, Addr: addr, Reliable: true})
		p.typeRouter.byReader[reader] = w.byReader[reader]
	}
	if peer.Builtins&wire.HasTypeReplyWriter != 0 {
		link := Link{Writer: wire.GUID{Prefix: peer.Prefix, Entity: wire.TypeReplyWriter}, Reader: wire.TypeReplyReader, Addr: addr, Reliable: true}
		p.typeReplies[peer] = p.Connect(link, &typeReplySink{lookup: &p.lookup, peer: peer})
	}
}

func (p *Participant) newRequestWriter() *Writer {
	w := p.NewWriter(wire.TypeRequestWriter, WriterConfig{Backlog: typeRequestBacklog})
	p.writers[w.id] = p.typeRouter
	for w.Last() < p.typeSeq {
		w.Add(0, Key{}, nil)
		w.trim()
	}
	return w
}

func (p *Participant) disconnectLookup(peer *Peer) {
	if w := p.typeRequests[peer.to.addr]; w != nil {
		reader := wire.GUID{Prefix: peer.Prefix, Entity: wire.TypeRequestReader}
		w.Unmatch(reader)
		delete(p.typeRouter.byReader, reader)
		if len(w.readers) == 0 {
			p.typeSeq = max(p.typeSeq, w.Last())
			delete(p.typeRequests, peer.to.addr)
		}
	}
	if in := p.typeReplies[peer]; in != nil {
		delete(p.typeReplies, peer)
		in.Close()
	}
}

type typeReplySink struct {
	Discard
	lookup *lookup
	peer   *Peer
}

func (r *typeReplySink) Deliver(s *Sample) bool {
	if r.lookup.OnTypeReply != nil && !s.Gone {
		r.lookup.OnTypeReply(r.peer, s.Payload)
	}
	return true
}
