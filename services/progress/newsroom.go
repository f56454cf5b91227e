package progress

import (
	"bufio"
	"encoding/json"
	"maps"
	"net"
	"sync"

	"github.com/sqlbusrt/sqlbusrt/services/link"
)

// Newsroom is the journal's side. It has a lock of its own, so that its listeners never wait for the disk.
type Newsroom struct {
	mu        sync.Mutex
	topics    map[string]Topic
	listeners map[*listener]struct{}
}

// listener gets only the newest word on each topic, so a slow one holds nothing up.
type listener struct {
	next    news
	changed chan struct{}
}

// NewNewsroom returns one without topics.
func NewNewsroom() *Newsroom {
	return &Newsroom{topics: map[string]Topic{}, listeners: map[*listener]struct{}{}}
}

// Announce tells the listeners, unless they know.
func (n *Newsroom) Announce(topic string, p Topic) {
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

// Serve keeps one listener informed.
func (n *Newsroom) Serve(conn *net.UnixConn) {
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

func (n *Newsroom) send(l *listener, conn *net.UnixConn) {
	out, last := json.NewEncoder(conn), news{Topics: map[string]Topic{}}
	for range l.changed {
		clear(last.Topics)
		n.mu.Lock()
		last, l.next.Topics = l.next, last.Topics
		n.mu.Unlock()
		_ = out.Encode(&last) // the reading side sees the connection end
	}
}
