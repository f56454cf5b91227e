package rtps

import (
	"math"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// lookup carries requests to the TypeLookup services of peers, and their replies. Package xtypes knows what is in them.
type lookup struct {
	// OnTypeReply, when set, gets the payload of each reply, which is valid only during the call.
	OnTypeReply func(from *Peer, payload []byte)

	requests *Writer
	replies  map[*Peer]*Inbound
}

func newLookup(e *Engine) lookup {
	return lookup{requests: e.NewWriter(wire.TypeRequestWriter, WriterConfig{Backlog: math.MaxInt}), replies: map[*Peer]*Inbound{}}
}

// ServesTypes reports whether the peer has a TypeLookup service.
func (peer *Peer) ServesTypes() bool {
	const service = wire.HasTypeRequestReader | wire.HasTypeReplyWriter
	return peer.Builtins&service == service
}

// RequestTypes sends the payload that request makes for the request's identity.
func (p *Participant) RequestTypes(request func(writer wire.GUID, seq wire.Seq) []byte) {
	w := p.requests
	w.Add(p.config.WallClock(), Key{}, request(wire.GUID{Prefix: p.Prefix(), Entity: w.id}, w.Last()+1))
	w.Push()
}

func (p *Participant) connectLookup(peer *Peer) {
	if peer.ServesTypes() {
		p.requests.Match(Subscription{Reader: wire.GUID{Prefix: peer.Prefix, Entity: wire.TypeRequestReader}, Addr: peer.to.addr, Reliable: true})
		link := Link{Writer: wire.GUID{Prefix: peer.Prefix, Entity: wire.TypeReplyWriter}, Reader: wire.TypeReplyReader, Addr: peer.to.addr, Reliable: true}
		p.replies[peer] = p.Connect(link, &typeReplies{lookup: &p.lookup, peer: peer})
	}
}

func (p *Participant) disconnectLookup(peer *Peer) {
	if in := p.replies[peer]; in != nil {
		p.requests.Unmatch(wire.GUID{Prefix: peer.Prefix, Entity: wire.TypeRequestReader})
		in.Close()
		delete(p.replies, peer)
	}
}

type typeReplies struct {
	Discard
	lookup *lookup
	peer   *Peer
}

func (r *typeReplies) Deliver(s *Sample) bool {
	if r.lookup.OnTypeReply != nil && !s.Gone {
		r.lookup.OnTypeReply(r.peer, s.Payload)
	}
	return true
}
