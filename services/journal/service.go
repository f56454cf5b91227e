package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/progress"
	"github.com/sqlbusrt/sqlbusrt/services/record"
	"github.com/sqlbusrt/sqlbusrt/services/ring"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
)

const (
	// Small commits are at least this far apart, so that a steady trickle shares its syncs.
	commitSpacing = 2 * time.Millisecond
	retryIn       = 500 * time.Millisecond
	sendLimit     = 5 * time.Second
	// How long a stopping journal keeps trying to write the rest of the ring.
	drainLimit = 10 * time.Second
)

// server connects the journal with ingest and insert. Its fields are guarded by the journal's lock.
type server struct {
	*journal
	ingest *net.UnixConn
	ring   *ring.Ring
	stamps [3]uint64 // of the rings before this one
	fault  error     // why nothing is being stored
	wake   chan struct{}

	watchdog *service.Watchdog

	consumer *consumer
	absence  *time.Timer
}

// Run serves until ctx ends, and then stores what is left in the ring.
func Run(ctx context.Context, s *service.Service) error {
	folder, err := shard.OpenFolder(s.Dir)
	if err != nil {
		return err
	}
	j, err := openJournal(folder, int64(s.Config.Journal.MaxSize))
	if err != nil {
		return err
	}
	srv := &server{journal: j, wake: make(chan struct{}, 1), watchdog: s.Watchdog}
	srv.absence = time.AfterFunc(insertGrace, srv.onAbsence)
	j.extended = srv.tellConsumer
	defer srv.locked(func() { _ = j.close() })
	extents, err := s.Dir.Listen(link.Network, link.Extents)
	if err != nil {
		return err
	}
	defer extents.Close()
	reports, err := s.Dir.Listen("unix", reportSocket)
	if err != nil {
		return err
	}
	defer reports.Close()
	listeners, err := s.Dir.Listen("unix", progress.Socket)
	if err != nil {
		return err
	}
	defer listeners.Close()
	if err := s.EnterRealTime(s.Config.RT.Journal); err != nil {
		return err
	}
	// What is in the ring was acknowledged, so at a stop it goes to disk even if the journal is full.
	context.AfterFunc(ctx, func() {
		srv.locked(func() { j.maxSize = math.MaxInt64 })
		srv.rouse()
	})
	go link.Serve(extents, srv.serveConsumer)
	go link.Serve(reports, srv.serveReport)
	go link.Serve(listeners, j.news.Serve)
	if err := s.Ready(); err != nil {
		return err
	}
	// The loop answers each wake-up by feeding the watchdog itself.
	s.Watchdog.Probe(func() bool { srv.rouse(); return false })
	for ctx.Err() == nil {
		if conn, err := s.Await(ctx, link.Ring); err == nil {
			if err := srv.follow(ctx, conn); err != nil {
				return err
			}
		}
	}
	return nil
}

// locked runs a step on the journal, and sends ingest the marks that it produced. A step may wait for the disk.
func (s *server) locked(step func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchdog.Excuse(step)
	if s.ingest != nil && len(s.marks) > 0 {
		if errors.Join(s.ingest.SetWriteDeadline(time.Now().Add(sendLimit)), link.Send(s.ingest, s.marks...)) != nil {
			_ = s.ingest.Close() // connecting again has ingest ask for every mark
		}
	}
	s.marks = s.marks[:0]
}

func (s *server) rouse() { link.Signal(s.wake) }

// follow empties one ingest's ring, until that ingest or this service ends. The ring outlives its producer.
func (s *server) follow(ctx context.Context, conn *net.UnixConn) error {
	defer conn.Close()
	var shared *ring.Ring
	var err error
	s.watchdog.Excuse(func() { shared, err = receiveRing(conn) })
	if shared == nil {
		return err
	}
	defer shared.Close()
	s.locked(func() { s.ingest, s.ring = conn, shared })
	defer s.locked(func() { s.stamps, s.ingest, s.ring = s.stampCounts(), nil, nil })

	connected, disconnect := context.WithCancel(ctx)
	defer disconnect()
	go func() {
		link.Each(conn, func([]byte) { s.rouse() })
		disconnect()
	}()
	draining, stop := service.Draining(ctx, drainLimit)
	defer stop()
	for draining.Err() == nil {
		s.watchdog.Feed(rt.Now())
		// Seen before the ring is found empty, so that nothing can be added in between.
		ended := connected.Err() != nil
		if !shared.Sleep() {
			s.step(draining)
		} else if ended {
			return nil
		} else {
			select {
			case <-s.wake:
			case <-connected.Done():
			}
		}
	}
	return fmt.Errorf("stopped with %d bytes of samples not stored: %w", len(shared.Pending()), s.fault)
}

// receiveRing returns nil, and no error, when ingest died before it sent the ring.
func receiveRing(conn *net.UnixConn) (*ring.Ring, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, _ := conn.ReadMsgUnix(make([]byte, 1), control)
	messages, err := unix.ParseSocketControlMessage(control[:max(n, 0)])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return ring.Attach(os.NewFile(uintptr(fds[0]), "ring"))
}

var errFull = errors.New("the journal is full, since insert is behind or the database is away")

// step makes one commit, and pauses for as long as is useful before the next.
func (s *server) step(ctx context.Context) {
	started := time.Now()
	var taken int
	var err error
	s.locked(func() {
		taken, err = s.commit(s.ring.Pending())
		s.ring.Release(taken)
		if err == nil && taken == 0 {
			err = errFull
		}
		s.setFault(err)
	})
	switch {
	case errors.Is(err, errFull):
		select {
		case <-s.wake:
		case <-ctx.Done():
		}
	case err != nil:
		time.Sleep(retryIn)
	case taken < maxCommit/4:
		time.Sleep(commitSpacing - time.Since(started))
	default:
		rt.Yield()
	}
}

func (s *server) setFault(err error) {
	switch {
	case err == nil:
		s.ring.SetBlocked(0)
	case errors.Is(err, errFull):
		s.ring.SetBlocked(record.JournalFull)
	default:
		s.ring.SetBlocked(causeOf(err))
		if s.fault == nil {
			slog.Error("cannot write the journal; trying again", "error", err)
		}
	}
	s.fault = err
}
