package rtps

// Liveliness is RTPS's writer liveliness protocol. A writer and a reader come to terms; a beacon then gives the
// signs that those call for, and a lease watches for them.

import "github.com/sqlbusrt/sqlbusrt/netio/wire"

const messageBacklog = 4 << 10

// terms say what shows that a writer is alive, and how often. A lease of 0 asks for nothing.
type terms struct {
	kind  wire.Liveliness
	lease Time
}

// termsOf returns the stricter of what is offered and what is asked. Among DDS programs that is always the
// offer, but our readers also match writers of ours that offer less.
func termsOf(writer, reader *wire.Endpoint) terms {
	switch {
	case reader.Lease == 0:
		return terms{writer.Liveliness, writer.Lease}
	case writer.Lease == 0:
		return terms{reader.Liveliness, reader.Lease}
	}
	return terms{max(writer.Liveliness, reader.Liveliness), min(writer.Lease, reader.Lease)}
}

// sendMessage speaks for all of the participant's writers.
func (p *Participant) sendMessage(manual bool) {
	payload := wire.ParticipantMessage(p.Prefix(), manual)
	p.messages.MakeRoom(len(payload)) // a keep-last writer always can
	p.messages.Add(p.config.WallClock(), Key(payload[4:]), payload[:])
	p.messages.Push()
}

// connectLiveliness discards the peer's messages, since leases have noted them on arrival, in order or not.
func (p *Participant) connectLiveliness(peer *Peer) {
	if peer.Builtins&wire.HasLivelinessReader != 0 {
		p.messages.Match(Subscription{Reader: wire.GUID{Prefix: peer.Prefix, Entity: wire.LivelinessReader}, Addr: peer.to.addr, Reliable: true})
	}
	if peer.Builtins&wire.HasLivelinessWriter != 0 {
		link := Link{Writer: wire.GUID{Prefix: peer.Prefix, Entity: wire.LivelinessWriter}, Reader: wire.LivelinessReader, Addr: peer.to.addr, Reliable: true}
		peer.messages = p.Connect(link, Discard{})
	}
}

func (p *Participant) disconnectLiveliness(peer *Peer) {
	p.messages.Unmatch(wire.GUID{Prefix: peer.Prefix, Entity: wire.LivelinessReader})
	if peer.messages != nil {
		peer.messages.Close()
	}
}
