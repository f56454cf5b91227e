package query

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/link"
)

const (
	workerSocket = "worker"
	workerGrace  = 2 * time.Second
	queuedTasks  = 1024
)

// hello is the first frame to the worker on each connection.
type hello struct {
	sqlwire.Session
	Sealed bool
}

// session joins one client to the worker, over a connection of its own, so that a slow client holds up
// nobody else.
type session struct {
	dispatcher *dispatcher
	id         sessionID
	reader     *rtps.Remote
	replies    *bus.Writer
	codec      sqlwire.Session
	ctx        context.Context
	cancel     context.CancelFunc

	lastID uint64
	tasks  chan *task // made by the first request
}

// forward runs with the bus locked, so it never waits.
func (s *session) forward(t *task) {
	if s.tasks == nil {
		s.tasks = make(chan *task, queuedTasks)
		go s.run()
	}
	select {
	case s.tasks <- t:
	default:
		slog.Warn("a client sends requests faster than they can be taken; its session starts anew")
		s.cancel()
	}
}

func (s *session) run() {
	if err := s.relay(); s.ctx.Err() == nil {
		slog.Warn("a client's session broke", "error", err)
	}
	s.dispatcher.bus.Do(func(*rtps.Participant) { s.dispatcher.restart(s) })
}

func (s *session) relay() error {
	dialling, cancel := context.WithTimeout(s.ctx, workerGrace)
	defer cancel()
	worker, err := link.Dial(dialling, s.dispatcher.service.Dir, "unix", workerSocket)
	if err != nil {
		return err
	}
	defer worker.Close()
	defer context.AfterFunc(s.ctx, func() { _ = worker.Close() })()
	greeting, err := json.Marshal(hello{Session: s.codec, Sealed: s.codec.Key != nil})
	if err := errors.Join(err, writeFrame(worker, greeting)); err != nil {
		return err
	}
	go s.sendTasks(worker)
	var reply []byte
	for in := bufio.NewReader(worker); err == nil; {
		if reply, err = readFrame(in, reply); err == nil {
			err = s.replies.Write(s.ctx, bus.Now, reply)
		}
	}
	return err
}

// sendTasks leaves it to the reading side to notice a broken connection.
func (s *session) sendTasks(worker io.Writer) {
	var frame []byte
	for err := error(nil); err == nil; {
		select {
		case <-s.ctx.Done():
			return
		case t := <-s.tasks:
			if frame, err = tasks.Append(frame[:0], t); err == nil {
				err = writeFrame(worker, frame)
			}
		}
	}
}
