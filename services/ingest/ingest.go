// Package ingest receives the samples that are to be recorded.
//
//	port ─▶ RTPS engine ─▶ source ─▶ ring ─▶ journal
//	          ▲     ▲
//	    matches     marks
//	from discover   from the journal
//
// It is one loop around one poll. It touches no disk, and allocates for a new match but not for a sample.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/ring"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

const (
	// The port is emptied before a match is ended, as far as this many batches go: a writer's last samples
	// must not lose the race against the news that it has left.
	batchesPerTurn = 64

	// Only matches make garbage, so the collector need hardly ever run.
	collectAbove = 192 << 20
)

type pollablePort interface {
	port.Port
	FD() int
}

// Run serves until ctx ends.
func Run(ctx context.Context, s *service.Service) error {
	network, err := bus.NewNetwork(ctx, s.Config.Bus)
	if err != nil {
		return err
	}
	p, err := openPort(network, s.Config.Ingest.Port, &s.Info)
	if err != nil {
		return err
	}
	defer p.Close()
	shared, err := ring.Create(int(s.Config.Ingest.Ring))
	if err != nil {
		return err
	}
	defer shared.Close()
	l := &loop{port: p, receiver: newReceiver(p, network, shared, s.Key), watchdog: s.Watchdog}
	if l.discover, err = listen(s.Dir, link.Matches); err != nil {
		return err
	}
	if l.journal, err = listen(s.Dir, link.Ring); err != nil {
		return err
	}
	if l.watcher.peer, err = listen(s.Dir, link.Timings); err != nil {
		return err
	}
	stop, stopper, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stop.Close()
	context.AfterFunc(ctx, func() { _ = stopper.Close() })
	rt.CollectOnlyAbove(collectAbove)
	if err := s.EnterRealTime(s.Config.RT.Ingest); err != nil {
		return err
	}
	if err := s.Ready(); err != nil {
		return err
	}
	return l.run(int32(stop.Fd()))
}

// openPort prefers the raw port on a named interface.
func openPort(network *bus.Network, choice string, info *service.Info) (pollablePort, error) {
	info.Interface = "loopback"
	if network.Interface != nil {
		info.Interface = network.Interface.Name
	}
	switch {
	case network.Interface == nil && choice == "raw":
		return nil, errors.New(`[ingest] port = "raw" needs an interface`)
	case network.Interface != nil && choice != "udp":
		raw, err := port.ListenRaw(port.RawOptions{Interface: network.Interface})
		if err == nil {
			info.Port, info.Stamp = "raw", port.StampEBPF.String()
			return raw, nil
		}
		if choice == "raw" {
			return nil, err
		}
		info.Notice = fmt.Sprintf("using the udp port and socket stamps: %v", err)
	}
	info.Port, info.Stamp = "udp", port.StampSocket.String()
	return port.ListenUDP(port.UDPOptions{Addr: netip.AddrPortFrom(network.ListenAddr(), 0), Stamps: true})
}

type loop struct {
	*receiver
	port              pollablePort
	discover, journal *peer
	watchdog          *service.Watchdog
	poller

	matches [link.PerPacket]link.Match
	marks   [link.PerPacket]link.Mark
}

func (l *loop) run(stop int32) error {
	defer l.finish()
	for feedAt := rt.Now(); ; {
		fds := [...]unix.PollFd{
			{Fd: stop}, {Fd: int32(l.port.FD()), Events: unix.POLLIN},
			l.discover.pollCallers(), l.discover.pollInput(), l.journal.pollCallers(), l.journal.pollInput(),
			l.watcher.pollCallers(),
		}
		if err := l.poll(fds[:], min(l.engine.Deadline(), feedAt)); err != nil {
			return err
		}
		if err := l.drainPort(); err != nil || fds[0].Revents != 0 {
			return err
		}
		for i, handle := range [...]func(*loop){
			(*loop).greetDiscover, (*loop).takeMatches, (*loop).greetJournal, (*loop).takeMarks, (*loop).greetWatcher,
		} {
			if fds[2+i].Revents != 0 {
				handle(l)
			}
		}
		now := rt.Now()
		l.engine.Advance(now)
		l.emit()
		feedAt = l.watchdog.Feed(now)
	}
}

func (l *loop) drainPort() error {
	for range batchesPerTurn {
		batch, err := l.port.Receive()
		l.engine.SetTime(rt.Now())
		if len(batch) == 0 {
			return err
		}
		l.handle(batch)
		l.emit()
	}
	return nil
}

// emit hands on what the last step produced: records to the journal, and answers to writers.
func (l *loop) emit() {
	if l.ring.Publish() {
		_, _ = l.journal.Write(nudge) // a full socket already holds a wake-up
	}
	l.engine.Flush()
	l.watcher.report()
}

func (l *loop) finish() {
	l.unmatchAll()
	l.emit()
}

func (l *loop) greetDiscover() {
	if l.discover.accept() {
		former := l.renew()
		_ = link.Send(l.discover, link.Identity{Prefix: l.engine.Prefix(), Former: former, Port: l.port.Addr().Port()})
	}
}

// takeMatches leaves the matches as they are when discover dies, so that recording goes on meanwhile.
func (l *loop) takeMatches() {
	matches, _ := link.Receive(l.discover, &l.matches)
	for i := range matches {
		l.match(&matches[i])
	}
}

func (l *loop) greetJournal() {
	if l.journal.accept() {
		l.journal.sendFile(l.ring.FD())
		l.requestMarks()
	}
}

func (l *loop) greetWatcher() { l.watcher.greet() }

func (l *loop) takeMarks() {
	marks, _ := link.Receive(l.journal, &l.marks)
	for i := range marks {
		l.mark(&marks[i])
	}
	l.resume()
}
