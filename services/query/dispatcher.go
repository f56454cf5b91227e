// Package query answers SQL over the bus.
//
//	request ─▶ session ─▶ call ─┬─▶ run ─▶ pool ─▶ the database, or the worker ─▶ chunks ─▶ seal ─▶ reply
//	                            ├─▶ publication ─▶ run, each period or commit ─▶ one result for all its clients
//	                            └─▶ view, latest sample or events
//
// It runs under real-time scheduling, so it does bounded work for each event. It reads only answers that are known to
// be small, which spares those two wake-ups of another process, and leaves the rest to the worker.
package query

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/query/control"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

const (
	// A short lease is how a client learns within seconds that the service was killed.
	lease       = 3 * time.Second
	maxSessions = 4096
)

type sessionID struct {
	channel sqlwire.Channel
	client  string
}

// dispatcher keeps a session for each client that it can see. Its maps are guarded by the bus's lock.
type dispatcher struct {
	ctx      context.Context
	bus      *bus.Bus
	engine   *engine
	offer    sqlwire.Offer
	channels []sqlwire.Channel

	sessions map[sessionID]*session
	rivals   map[*rtps.Remote]string // the nodes of the other services on the open channel
}

// Run serves until ctx ends.
func Run(ctx context.Context, s *service.Service) (err error) {
	instance, err := s.Dir.Secret("instance", func() []byte { return []byte(rand.Text()) })
	if err != nil {
		return err
	}
	d := &dispatcher{
		ctx: ctx, channels: []sqlwire.Channel{{}},
		offer:    sqlwire.Offer{Node: s.Config.Bus.Node, Instance: string(instance)},
		sessions: map[sessionID]*session{}, rivals: map[*rtps.Remote]string{},
	}
	if s.Config.Query.Open {
		d.channels = append(d.channels, sqlwire.Channel{Open: true})
	}
	listener, err := s.Dir.Listen("unix", control.Socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	d.engine = newEngine(ctx, s.Config)
	if err := s.EnterRealTime(s.Config.RT.Query); err != nil {
		return err
	}
	go link.Serve(listener, d.engine.serveControl)
	if d.bus, err = bus.Join(ctx, s.Config, bus.Options{Lease: lease}); err != nil {
		return err
	}
	defer d.bus.Close()
	for _, channel := range d.channels {
		spec := channel.Requests()
		spec.UserData = d.offer.Marshal()
		if _, err := d.bus.Handle(spec, func(r *bus.Received) { d.onRequest(channel, r.Payload) }); err != nil {
			return err
		}
	}
	// Sessions are offered only now that requests can be heard.
	d.bus.Do(func(p *rtps.Participant) {
		p.OnRemote = d.onRemote
		for remote := range p.Remotes() {
			d.onRemote(remote, true)
		}
	})
	if err := s.Ready(); err != nil {
		return err
	}
	// Every request is handled under the bus's lock.
	s.Watchdog.Probe(func() bool { d.bus.Do(func(*rtps.Participant) {}); return true })
	<-ctx.Done()
	return nil
}

func (d *dispatcher) onRemote(remote *rtps.Remote, present bool) {
	if remote.Writer {
		return
	}
	for _, channel := range d.channels {
		switch {
		case channel.Open && remote.Topic == channel.Requests().Topic:
			d.onRival(remote, present)
		case remote.Topic == channel.Replies("").Topic && len(remote.Partitions) == 1 && (channel.Open || remote.Site == d.bus.Key.Site()):
			d.onClient(sessionID{channel, remote.Partitions[0]}, remote, present)
		}
	}
}

func (d *dispatcher) onRival(remote *rtps.Remote, present bool) {
	delete(d.rivals, remote)
	if offer, err := sqlwire.ParseOffer(remote.Endpoint); present && err == nil && offer.Instance != d.offer.Instance {
		d.rivals[remote] = offer.Node
	}
}

func (d *dispatcher) onClient(id sessionID, reader *rtps.Remote, present bool) {
	s := d.sessions[id]
	// A plain DDS client that restarts under its old name takes over from its former self.
	if s != nil && (s.reader == reader || present && id.channel.Open) {
		d.end(s)
	}
	if present && d.sessions[id] == nil && len(d.sessions) < maxSessions {
		d.begin(id, reader)
	}
}

func (d *dispatcher) begin(id sessionID, reader *rtps.Remote) {
	offer := d.offer
	offer.Session = rand.Text()
	s := &session{
		dispatcher: d, id: id, reader: reader, codec: sqlwire.Session{Client: id.client, Token: offer.Session},
		streams: make(permits, streamsPerClient), calls: map[uint64]*call{},
	}
	if !id.channel.Open {
		s.codec.Key = d.bus.Key
	}
	s.codec.Prove(&offer, d.bus.Prefix())
	spec := id.channel.Replies(id.client)
	spec.UserData = offer.Marshal()
	var err error
	if s.replies, err = d.bus.AddWriter(spec); err != nil {
		slog.Warn("cannot serve a client", "error", err)
		return
	}
	s.ctx, s.cancel = context.WithCancel(d.ctx)
	d.sessions[id] = s
}

func (d *dispatcher) end(s *session) {
	delete(d.sessions, s.id)
	s.cancel()
	s.replies.Remove()
}

// restart replaces a session that broke, which tells its client that its queries are void.
func (d *dispatcher) restart(s *session) {
	if d.sessions[s.id] == s {
		if d.end(s); d.ctx.Err() == nil {
			d.begin(s.id, s.reader)
		}
	}
}

// onRequest ignores what it cannot open: that is for another service, or forged, or replayed.
func (d *dispatcher) onRequest(channel sqlwire.Channel, payload []byte) {
	if len(payload) > sqlwire.MaxRequestSize {
		return
	}
	client, err := sqlwire.ClientOf(payload)
	s := d.sessions[sessionID{channel, client}]
	c := &call{arrived: rt.Now()}
	if err != nil || s == nil || s.codec.DecodeRequest(payload, &c.Request) != nil || c.Node != "" && c.Node != d.offer.Node {
		return
	}
	var refusal error
	if c.Node == "" && len(d.rivals) > 0 {
		refusal = fmt.Errorf("several recorders could answer: name one in the request's node, such as %q", d.offer.Node)
	}
	s.take(c, refusal)
}
