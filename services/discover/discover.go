// Package discover finds the writers on the bus and has ingest record them.
//
// With ingest it forms one participant: discovery comes here, and user data goes to ingest's port. For each
// class of writer it announces a reader that asks for exactly what the writer offers.
package discover

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
)

const (
	// An ingest that takes no match for this long is given up, which announces its departure.
	sendLimit = 2 * time.Second
	tendEvery = 250 * time.Millisecond
	// Without ingest the start fails, so that the units ordered after this one are not kept waiting.
	startLimit = 5 * time.Second
)

// Run serves until ctx ends. It is a new participant for each ingest that it meets.
func Run(ctx context.Context, s *service.Service) error {
	folder, err := shard.OpenFolder(s.Dir)
	if err != nil {
		return err
	}
	starting, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for ready, dialling := sync.OnceValue(s.Ready), starting; ; dialling = ctx {
		ingest, err := s.Await(dialling, link.Matches)
		if err == nil {
			err = serve(ctx, s, folder, ingest, ready)
		} else {
			err = fmt.Errorf("ingest is not running: %w", err)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		slog.Warn("ingest went away, and its departure was announced")
	}
}

// serve returns when ingest's connection ends.
func serve(ctx context.Context, s *service.Service, folder shard.Folder, ingest *net.UnixConn, ready func() error) error {
	defer ingest.Close()
	defer context.AfterFunc(ctx, func() { _ = ingest.Close() })()
	var buffer [link.PerPacket]link.Identity
	var identities []link.Identity
	s.Watchdog.Excuse(func() { identities, _ = link.Receive(ingest, &buffer) })
	if len(identities) == 0 {
		return nil
	}
	identity := identities[0]
	m := &mirrors{
		config: s.Config.Record, site: s.Key.Site(), folder: folder, watchdog: s.Watchdog,
		byClass: map[rtps.Class]*mirror{}, undescribed: map[link.Match]shard.Stream{},
	}
	m.send = func(match link.Match) {
		if errors.Join(ingest.SetWriteDeadline(time.Now().Add(sendLimit)), link.Send(ingest, match)) != nil {
			_ = ingest.Close()
		}
	}
	b, err := bus.Join(ctx, s.Config, bus.Options{Prefix: identity.Prefix, DataPort: identity.Port, Setup: func(p *rtps.Participant) {
		m.participant, m.learner, p.OnRemote = p, newLearner(p, folder, s.Watchdog), m.onRemote
		if identity.Former != (wire.Prefix{}) {
			p.AnnounceDeparture(identity.Former)
		}
	}})
	if err != nil {
		return err
	}
	defer b.Close()
	if err := errors.Join(b.Settle(ctx), ready()); err != nil {
		return err
	}
	gone := make(chan struct{})
	go func() {
		link.Each(ingest, func([]byte) {})
		close(gone)
	}()
	for tick := time.Tick(tendEvery); ; {
		select {
		case <-gone:
			return nil
		case <-tick:
			b.Do(func(*rtps.Participant) { m.tend(time.Now()) })
			s.Watchdog.Feed(rt.Now())
		}
	}
}
