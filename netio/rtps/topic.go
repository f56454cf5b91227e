package rtps

import (
	"iter"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Local is one of this participant's readers or writers.
type Local struct {
	*wire.Endpoint
	Writer *Writer // nil for a reader

	connect func(*Remote) (disconnect func())
	matches map[*Remote]func()
}

// Options are the parts of a local endpoint that are not announced.
type Options struct {
	Keyed       bool
	IgnoreLocal bool // do not match this participant's own endpoints
}

// topic is everything known under one name.
type topic struct {
	locals  map[*Local]struct{}
	remotes map[*Remote]struct{}
}

// AddWriter gives the endpoint its GUID, announces it, and keeps it matched with the readers that suit it.
func (p *Participant) AddWriter(endpoint *wire.Endpoint, o Options, config WriterConfig) *Local {
	p.entities++
	endpoint.GUID = wire.GUID{Prefix: p.Prefix(), Entity: wire.WriterID(p.entities, o.Keyed)}
	config.Depth, config.Deadline, config.Lifespan = endpoint.Depth, endpoint.Deadline, endpoint.Lifespan
	config.WallClock = p.config.WallClock
	w := p.NewWriter(endpoint.GUID.Entity, config)
	w.offered, w.withdraw = p.light(w, terms{endpoint.Liveliness, endpoint.Lease})
	w.earlierLapses = w.offered.lapses
	return p.addLocal(&Local{Endpoint: endpoint, Writer: w}, o, func(reader *Remote) func() {
		reliable := endpoint.Reliable && reader.Reliable
		recorder := reader.Traits.Has(wire.Recorder)
		w.Match(Subscription{
			Reader: reader.GUID, Addr: reader.Addr, Reliable: reliable,
			Replay:   endpoint.Latched() && reader.Latched(),
			Recorder: recorder, Lossless: recorder && reader.Traits.Has(wire.Lossless),
			Trusted: recorder && reliable && (endpoint.Site == wire.Site{} || endpoint.Site == reader.Site),
		})
		_, release := p.light(w, termsOf(endpoint, reader.Endpoint))
		return func() {
			release()
			w.Unmatch(reader.GUID)
		}
	})
}

// AddReader gives the endpoint its GUID and announces it. It calls connect for each writer that suits it,
// and what that returns, unless nil, when the match ends.
func (p *Participant) AddReader(endpoint *wire.Endpoint, o Options, connect func(*Remote, Link) (disconnect func())) *Local {
	p.entities++
	endpoint.GUID = wire.GUID{Prefix: p.Prefix(), Entity: wire.ReaderID(p.entities, o.Keyed)}
	return p.addLocal(&Local{Endpoint: endpoint}, o, func(writer *Remote) func() {
		return connect(writer, Link{
			Writer: writer.GUID, Reader: endpoint.GUID.Entity, Addr: writer.Addr,
			Reliable:    endpoint.Reliable && writer.Reliable,
			SkipHistory: writer.Latched() && !endpoint.Latched() && !writer.Traits.Has(wire.Native),
			Foreign:     !writer.Traits.Has(wire.Native),
		})
	})
}

func (p *Participant) addLocal(l *Local, o Options, connect func(*Remote) func()) *Local {
	l.matches = map[*Remote]func(){}
	l.connect = func(remote *Remote) func() {
		if o.IgnoreLocal && remote.GUID.Prefix == p.Prefix() {
			return nil
		}
		return connect(remote)
	}
	t := p.topic(l.Topic)
	t.locals[l] = struct{}{}
	p.publish(l, true)
	for remote := range t.remotes {
		l.match(remote)
	}
	return l
}

// Remove ends a local endpoint's matches and announces that it has gone.
func (p *Participant) Remove(l *Local) {
	if l.Writer != nil {
		l.Writer.remove()
	}
	for remote := range l.matches {
		l.unmatch(remote)
	}
	p.publish(l, false)
	delete(p.topic(l.Topic).locals, l)
	p.forgetIfEmpty(l.Topic)
}

// Matches is how many remote endpoints the local one is matched with.
func (l *Local) Matches() int { return len(l.matches) }

func (l *Local) match(remote *Remote) {
	writer, reader := l.Endpoint, remote.Endpoint
	if remote.Writer {
		writer, reader = reader, writer
	}
	if _, matched := l.matches[remote]; !matched && remote.Writer == (l.Writer == nil) && Compatible(writer, reader) {
		if disconnect := l.connect(remote); disconnect != nil {
			l.matches[remote] = disconnect
		}
	}
}

func (l *Local) unmatch(remote *Remote) {
	if disconnect := l.matches[remote]; disconnect != nil {
		delete(l.matches, remote)
		disconnect()
	}
}

func (p *Participant) addRemote(remote *Remote) {
	remote.Peer.endpoints[remote.GUID.Entity] = remote
	t := p.topic(remote.Topic)
	t.remotes[remote] = struct{}{}
	if p.OnRemote != nil {
		p.OnRemote(remote, true)
	}
	for l := range t.locals {
		l.match(remote)
	}
}

func (p *Participant) removeRemote(remote *Remote) {
	delete(remote.Peer.endpoints, remote.GUID.Entity)
	t := p.topic(remote.Topic)
	delete(t.remotes, remote)
	for l := range t.locals {
		l.unmatch(remote)
	}
	p.forgetIfEmpty(remote.Topic)
	if p.OnRemote != nil {
		p.OnRemote(remote, false)
	}
}

// Remotes yields every endpoint that is known now, this participant's own included.
func (p *Participant) Remotes() iter.Seq[*Remote] {
	return func(yield func(*Remote) bool) {
		for _, t := range p.topics {
			for remote := range t.remotes {
				if !yield(remote) {
					return
				}
			}
		}
	}
}

func (d *directory) topic(name string) *topic {
	t := d.topics[name]
	if t == nil {
		t = &topic{locals: map[*Local]struct{}{}, remotes: map[*Remote]struct{}{}}
		d.topics[name] = t
	}
	return t
}

func (d *directory) forgetIfEmpty(name string) {
	if t := d.topic(name); len(t.locals)+len(t.remotes) == 0 {
		delete(d.topics, name)
	}
}
