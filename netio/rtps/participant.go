package rtps

import (
	"net/netip"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	maxPeers      = 4096
	probesPerTurn = 8
	// After the start, a turn's announcements trickle out this far apart: sent together they would stall a writer.
	trickleEvery = 5 * time.Millisecond

	firstAnnouncementDelay = 100 * time.Millisecond // it doubles up to a quarter of the lease

	builtins = wire.HasParticipantWriter | wire.HasParticipantReader |
		wire.HasPublicationsWriter | wire.HasPublicationsReader |
		wire.HasSubscriptionsWriter | wire.HasSubscriptionsReader |
		wire.HasLivelinessWriter | wire.HasLivelinessReader |
		wire.HasTypeRequestWriter | wire.HasTypeReplyReader
)

var (
	loopback          = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	announcementRoute = wire.Route{Reader: wire.AnyEntity, Writer: wire.ParticipantWriter}
)

// Config describes a Participant.
type Config struct {
	Domain   int
	Lease    time.Duration
	UserData []byte

	Addr     netip.AddrPort // announced to peers; those on loopback are told the loopback address instead
	DataPort uint16         // where user data should go, when that is not Addr's port

	Seek    []netip.AddrPort      // where other participants may be: a multicast group, or listed peers
	Probe   []netip.AddrPort      // the same, but so many that after the start they are tried in turns
	Allowed func(netip.Addr) bool // nothing is sent anywhere else, whatever peers announce

	WallClock func() int64 // for the source time of announcements
}

// Participant finds other participants and keeps their leases. It is its own peer too, so that its readers
// hear its writers by the same path as anyone else's.
type Participant struct {
	*Engine
	config Config
	peers  map[wire.Prefix]*Peer
	directory
	messages *Writer // of liveliness

	announcement, loopbackAnnouncement []byte

	timer, trickle timer
	delay          Time
	turn           int
	untold         []netip.AddrPort
	perDrop        int
}

// NewParticipant adds discovery to an engine, and announces it.
func NewParticipant(engine *Engine, config Config) *Participant {
	p := &Participant{Engine: engine, config: config, peers: map[wire.Prefix]*Peer{}, delay: firstAnnouncementDelay}
	p.directory = newDirectory(engine)
	p.messages = engine.NewWriter(wire.LivelinessWriter, WriterConfig{Backlog: messageBacklog, Depth: 1})
	p.announcement = p.describe(config.Addr.Addr()).Marshal()
	p.loopbackAnnouncement = p.describe(loopback).Marshal()
	p.timer, p.trickle = newTimer(p.onTimer), newTimer(p.onTrickle)
	engine.announce = p.onAnnouncement
	p.addPeer(p.describe(loopback), loopback)
	p.onTimer()
	return p
}

func (p *Participant) describe(addr netip.Addr) *wire.Participant {
	c := &p.config
	dataPort := c.Addr.Port()
	if c.DataPort != 0 {
		dataPort = c.DataPort
	}
	return &wire.Participant{
		Prefix: p.Prefix(), Domain: c.Domain, Builtins: builtins, Lease: c.Lease, UserData: c.UserData,
		Metatraffic: []netip.AddrPort{netip.AddrPortFrom(addr, c.Addr.Port())},
		Unicast:     []netip.AddrPort{netip.AddrPortFrom(addr, dataPort)},
	}
}

// Handle takes one datagram, which also renews its sender's lease.
func (p *Participant) Handle(datagram *port.Datagram) {
	if peer := p.peers[p.Engine.Handle(datagram)]; peer != nil {
		peer.heardAt = p.now
	}
}

// Settled reports whether every peer that answers knows our endpoints, and we know theirs.
func (p *Participant) Settled() bool {
	for _, peer := range p.peers {
		if slices.ContainsFunc(peer.discovery, func(in *Inbound) bool { return !in.caughtUp() && in.delay < unresponsive }) {
			return false
		}
	}
	return p.publications.settled() && p.subscriptions.settled()
}

// Leave tells everyone that the participant has gone.
func (p *Participant) Leave() {
	p.timer.stop()
	p.trickle.stop()
	p.AnnounceDeparture(p.Prefix())
}

// AnnounceDeparture tells everyone that a participant has gone, speaking in its name.
func (p *Participant) AnnounceDeparture(prefix wire.Prefix) {
	out := &p.out
	own := out.source
	out.seal()
	out.source = prefix
	for _, addr := range p.everywhere(nil, p.config.Probe) {
		out.room(&destination{addr: addr}, wire.TimestampSize+wire.EndSize(nil))
		key := wire.GUID{Prefix: prefix, Entity: wire.ParticipantEntity}.Bytes()
		out.buf = wire.AppendEnd(wire.AppendTimestamp(out.buf, p.config.WallClock()), announcementRoute, 2, gone, key, nil)
	}
	out.seal()
	out.source = own
}

// everywhere appends the address of each known peer, and then of each other place where one might be.
func (p *Participant) everywhere(list, probes []netip.AddrPort) []netip.AddrPort {
	known := map[netip.AddrPort]bool{}
	for _, peer := range p.peers {
		known[peer.to.addr] = true
		if peer.Prefix != p.Prefix() {
			list = append(list, peer.to.addr)
		}
	}
	for _, places := range [][]netip.AddrPort{p.config.Seek, probes} {
		for _, addr := range places {
			if !known[addr] {
				list = append(list, addr)
			}
		}
	}
	return list
}

func (p *Participant) announceTo(to *destination) {
	payload := p.announcement
	if to.addr.Addr().IsLoopback() {
		payload = p.loopbackAnnouncement
	}
	p.out.room(to, sampleOverhead+len(payload))
	p.out.buf = wire.AppendData(wire.AppendTimestamp(p.out.buf, p.config.WallClock()), announcementRoute, 1, payload)
}

func (p *Participant) onTimer() {
	probes := p.config.Probe
	if p.turn++; p.turn > 2 && len(probes) > 0 {
		probes = probes[p.turn*probesPerTurn%len(probes):]
		probes = probes[:min(len(probes), probesPerTurn)]
	}
	p.announceNext(len(p.untold))
	p.untold = p.everywhere(p.untold, probes)
	if p.perDrop = len(p.untold); p.turn > 2 {
		p.perDrop = 1 + len(p.untold)/int(1+p.delay/2/trickleEvery)
	}
	p.onTrickle()
	for _, peer := range p.peers {
		if p.now-peer.heardAt > peer.Lease && peer.Prefix != p.Prefix() {
			p.removePeer(peer)
		}
	}
	p.arm(&p.timer, p.delay)
	p.delay = min(2*p.delay, p.config.Lease/4, maxRetry)
}

func (p *Participant) onTrickle() {
	if p.announceNext(p.perDrop); len(p.untold) > 0 {
		p.arm(&p.trickle, trickleEvery)
	}
}

func (p *Participant) announceNext(count int) {
	count = min(count, len(p.untold))
	for _, addr := range p.untold[:count] {
		p.announceTo(&destination{addr: addr})
	}
	p.untold = slices.Delete(p.untold, 0, count)
}
