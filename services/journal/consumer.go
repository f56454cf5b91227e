package journal

import (
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/link"
)

// Once insert has been away this long, writers are told not to wait for their rows.
const insertGrace = 3 * time.Second

// consumer is insert's connection. Only the newest extent of each shard waits for it, so a slow insert never
// holds the journal up.
type consumer struct {
	mu      sync.Mutex
	extents map[uint64]int64
	changed chan struct{}
}

func (s *server) tellConsumer(id uint64, end int64) {
	if c := s.consumer; c != nil {
		c.mu.Lock()
		c.extents[id] = end
		c.mu.Unlock()
		link.Signal(c.changed)
	}
}

func (c *consumer) send(conn *net.UnixConn) {
	var batch []link.Extent
	for range c.changed {
		c.mu.Lock()
		for id, end := range c.extents {
			batch = append(batch, link.Extent{Shard: id, End: end})
		}
		clear(c.extents)
		c.mu.Unlock()
		_ = link.Send(conn, batch...) // the reading side sees the connection end
		batch = batch[:0]
	}
}

func (s *server) serveConsumer(conn *net.UnixConn) {
	c := &consumer{extents: map[uint64]int64{}, changed: make(chan struct{}, 1)}
	go c.send(conn)
	s.locked(func() {
		s.consumer = c
		s.setInsertAway(false)
		for id, t := range s.byShard {
			if t.file != nil {
				s.tellConsumer(id, t.file.End())
			}
		}
	})
	link.Each(conn, func(commits []link.Commit) {
		s.locked(func() {
			for _, commit := range commits {
				if err := s.consumed(commit); err != nil {
					slog.Error("cannot free the journal", "error", err)
				}
			}
		})
		s.rouse()
	})
	s.locked(func() {
		if close(c.changed); s.consumer == c {
			s.consumer = nil
			s.absence.Reset(insertGrace)
		}
	})
}

func (s *server) onAbsence() {
	s.locked(func() { s.setInsertAway(s.consumer == nil) })
}
