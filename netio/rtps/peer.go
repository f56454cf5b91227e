package rtps

import (
	"net/netip"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Peer is a participant that was discovered.
type Peer struct {
	*wire.Participant
	to        destination
	data      netip.AddrPort
	source    netip.Addr
	greeting  timer
	heardAt   Time
	discovery []*Inbound
	messages  *Inbound
	endpoints map[wire.EntityID]*Remote
}

func (p *Participant) onAnnouncement(source netip.Addr, d *wire.Data) {
	sender := p.message.Source
	peer := p.peers[sender]
	switch {
	case sender == p.Prefix():
	case d.Gone && peer != nil:
		p.removePeer(peer)
	case !d.Gone && peer == nil && d.SampleSize == 0 && len(p.peers) < maxPeers:
		announced, err := wire.ParseParticipant(d.Payload)
		if err == nil && announced.Prefix == sender &&
			(announced.Domain == p.config.Domain || announced.Domain == wire.UnknownDomain) {
			p.addPeer(announced, source)
		}
	}
}

// choose picks the address to use from those that a peer announced from source.
func (p *Participant) choose(locators []netip.AddrPort, source netip.Addr) (best netip.AddrPort) {
	for _, locator := range locators {
		addr := locator.Addr()
		// Another host's loopback address would be our own.
		usable := p.config.Allowed(addr) && (!addr.IsLoopback() || source.IsLoopback())
		if usable && (!best.IsValid() || addr == source && best.Addr() != source) {
			best = locator
		}
	}
	return best
}

func (p *Participant) addPeer(announced *wire.Participant, source netip.Addr) {
	peer := &Peer{
		Participant: announced, source: source, heardAt: p.now, greeting: newTimer(nil),
		to:        destination{announced.Prefix, p.choose(announced.Metatraffic, source)},
		data:      p.choose(announced.Unicast, source),
		endpoints: map[wire.EntityID]*Remote{},
	}
	if !peer.to.addr.IsValid() {
		return
	}
	p.peers[peer.Prefix] = peer
	p.greet(peer, nackDelay)
	p.connectDiscovery(peer)
	p.connectLiveliness(peer)
}

// greet announces us to a peer until it shows that it knows us. Fast DDS announces itself before it listens, and its
// writers' samples would go to nobody until our next turn.
func (p *Participant) greet(peer *Peer, again Time) {
	p.announceTo(&peer.to)
	if again >= unresponsive {
		return
	}
	peer.greeting.fire = func() {
		if !slices.ContainsFunc(peer.discovery, func(in *Inbound) bool { return in.heard }) {
			p.greet(peer, 2*again)
		}
	}
	p.arm(&peer.greeting, again)
}

func (p *Participant) removePeer(peer *Peer) {
	peer.greeting.stop()
	delete(p.peers, peer.Prefix)
	p.disconnectDiscovery(peer)
	p.disconnectLiveliness(peer)
}

// Peers returns the participants that are known now, this one included.
func (p *Participant) Peers() map[wire.Prefix]*Peer { return p.peers }
