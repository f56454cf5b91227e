package journal

import (
	"bufio"
	"encoding/json"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/link"
)

// mostSpans bounds what is remembered of a long backlog.
const mostSpans = 256

// span is a stretch of a shard, of which nothing was durable before the time.
type span struct {
	end   int64
	since time.Duration
}

// backlog says since when each part of a shard has waited for insert.
type backlog []span

// update returns the time of the oldest part that still waits, or 0.
func (b *backlog) update(committed, end int64, now time.Duration) time.Duration {
	spans := *b
	if len(spans) == 0 || spans[len(spans)-1].end < end {
		spans = append(spans, span{end, now})
	}
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.end <= committed })
	if len(spans) >= mostSpans {
		for i := range len(spans) / 2 {
			spans[i] = span{spans[2*i+1].end, spans[2*i].since}
		}
		spans = spans[:len(spans)/2]
	}
	if *b = spans; len(spans) == 0 {
		return 0
	}
	return spans[0].since
}

// newsroom has a lock of its own, so that its listeners never wait for the disk.
type newsroom struct {
	mu        sync.Mutex
	topics    map[string]link.TopicProgress
	listeners map[*listener]struct{}
}

// listener gets only the newest word on each topic, so a slow one holds nothing up.
type listener struct {
	next    link.Progress
	changed chan struct{}
}

func newNewsroom() *newsroom {
	return &newsroom{topics: map[string]link.TopicProgress{}, listeners: map[*listener]struct{}{}}
}

func (n *newsroom) announce(topic string, p link.TopicProgress) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.topics[topic] == p {
		return
	}
	n.topics[topic] = p
	for l := range n.listeners {
		l.next.Topics[topic] = p
		link.Signal(l.changed)
	}
}

func (n *newsroom) serve(conn *net.UnixConn) {
	l := &listener{changed: make(chan struct{}, 1)}
	n.mu.Lock()
	l.next.Topics, n.listeners[l] = maps.Clone(n.topics), struct{}{}
	n.mu.Unlock()
	go n.send(l, conn)
	for in, err := bufio.NewReader(conn), error(nil); err == nil; {
		link.Signal(l.changed)
		_, err = in.ReadByte()
		n.mu.Lock()
		if l.next.Asked++; err != nil {
			delete(n.listeners, l)
		}
		n.mu.Unlock()
	}
	close(l.changed)
}

func (n *newsroom) send(l *listener, conn *net.UnixConn) {
	out, news := json.NewEncoder(conn), link.Progress{Topics: map[string]link.TopicProgress{}}
	for range l.changed {
		clear(news.Topics)
		n.mu.Lock()
		news, l.next.Topics = l.next, news.Topics
		n.mu.Unlock()
		_ = out.Encode(&news) // the reading side sees the connection end
	}
}
