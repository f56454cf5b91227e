package rtps

import (
	"math"
	"net/netip"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	maxEndpointsPerPeer = 1 << 16

	gone = wire.Disposed | wire.Unregistered
)

// Remote is a reader or writer that was discovered.
type Remote struct {
	*wire.Endpoint
	Writer bool
	Peer   *Peer
	Addr   netip.AddrPort
}

// directory is endpoint discovery: it announces our endpoints and learns those of peers.
type directory struct {
	// OnRemote, when set, is told of each arrival and departure. It hears of an endpoint before that is
	// matched, and may add endpoints of its own.
	OnRemote func(remote *Remote, present bool)

	publications, subscriptions *Writer
	topics                      map[string]*topic
	entities                    uint32
	lookup
}

func newDirectory(e *Engine) directory {
	config := WriterConfig{Backlog: math.MaxInt, TransientLocal: true}
	return directory{
		publications:  e.NewWriter(wire.PublicationsWriter, config),
		subscriptions: e.NewWriter(wire.SubscriptionsWriter, config),
		topics:        map[string]*topic{},
		lookup:        newLookup(e),
	}
}

func (p *Participant) connectDiscovery(peer *Peer) {
	connect := func(w *Writer, reader wire.EntityID, hasWriter, hasReader uint32) {
		if peer.Builtins&hasReader != 0 {
			w.Match(Subscription{
				Reader: wire.GUID{Prefix: peer.Prefix, Entity: reader}, Addr: peer.to.addr, Reliable: true, Replay: true,
			})
		}
		if peer.Builtins&hasWriter != 0 {
			link := Link{Writer: wire.GUID{Prefix: peer.Prefix, Entity: w.id}, Reader: reader, Addr: peer.to.addr, Reliable: true}
			peer.discovery = append(peer.discovery, p.Connect(link, &announcements{participant: p, peer: peer, writers: w == p.publications}))
		}
	}
	connect(p.publications, wire.PublicationsReader, wire.HasPublicationsWriter, wire.HasPublicationsReader)
	connect(p.subscriptions, wire.SubscriptionsReader, wire.HasSubscriptionsWriter, wire.HasSubscriptionsReader)
	p.connectLookup(peer)
}

func (p *Participant) disconnectDiscovery(peer *Peer) {
	p.publications.Unmatch(wire.GUID{Prefix: peer.Prefix, Entity: wire.PublicationsReader})
	p.subscriptions.Unmatch(wire.GUID{Prefix: peer.Prefix, Entity: wire.SubscriptionsReader})
	p.disconnectLookup(peer)
	for _, in := range peer.discovery {
		in.Close()
	}
	for _, remote := range peer.endpoints {
		p.removeRemote(remote)
	}
}

// announcements is the sink for what one peer says of its writers, or of its readers.
type announcements struct {
	Discard
	participant *Participant
	peer        *Peer
	writers     bool
}

func (a *announcements) Deliver(s *Sample) bool {
	if s.Gone {
		id, named := (&wire.Data{Payload: s.Payload, KeyHash: s.KeyHash}).Subject()
		if remote := a.peer.endpoints[id.Entity]; named && remote != nil {
			a.participant.removeRemote(remote)
		}
	} else if endpoint, err := wire.ParseEndpoint(s.Payload, a.writers); err == nil && endpoint.GUID.Prefix == a.peer.Prefix {
		a.learn(endpoint)
	}
	return true
}

func (a *announcements) learn(endpoint *wire.Endpoint) {
	p, peer := a.participant, a.peer
	remote := &Remote{Endpoint: endpoint, Writer: a.writers, Peer: peer, Addr: p.choose(endpoint.Unicast, peer.source)}
	if !remote.Addr.IsValid() {
		remote.Addr = peer.data
	}
	if known := peer.endpoints[endpoint.GUID.Entity]; known != nil {
		if sameMatches(known.Endpoint, endpoint) {
			known.Strength, known.Lifespan, known.Deadline = endpoint.Strength, endpoint.Lifespan, endpoint.Deadline
			return
		}
		p.removeRemote(known)
	}
	if remote.Addr.IsValid() && len(peer.endpoints) < maxEndpointsPerPeer {
		p.addRemote(remote)
	}
}

// publish announces a local endpoint, or its end, and asks for an answer at once.
func (p *Participant) publish(l *Local, present bool) {
	w := p.subscriptions
	if l.Writer != nil {
		w = p.publications
	}
	if key := l.GUID.Bytes(); present {
		w.Add(p.config.WallClock(), key, l.Marshal())
	} else {
		w.End(p.config.WallClock(), key, gone, key[:])
	}
	w.Push()
	w.Solicit()
}
