package port

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	firstFreePort = 32768
	// queuedCost is what a waiting datagram counts for beyond its bytes, so that empty ones fill a queue too.
	queuedCost = 64
)

// Network connects Memory ports. Like loopback, it keeps order and loses only what overflows a receiver.
type Network struct {
	mu    sync.Mutex // guards the ports' queues too
	ports map[uint16][]*Memory
}

// NewNetwork returns a network with no ports.
func NewNetwork() *Network { return &Network{ports: map[uint16][]*Memory{}} }

// Listen opens a port. Port 0 picks a free one; the error matches unix.EADDRINUSE when the address is taken.
func (n *Network) Listen(addr netip.AddrPort) (*Memory, error) {
	ip, err := localIP(addr)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	first, last := int(addr.Port()), int(addr.Port())
	if first == 0 {
		first, last = firstFreePort, 1<<16-1
	}
	for number := first; number <= last; number++ {
		if free := netip.AddrPortFrom(ip, uint16(number)); n.find(free) == nil {
			m := &Memory{network: n, addr: free, wake: make(chan struct{}, 1)}
			n.ports[free.Port()] = append(n.ports[free.Port()], m)
			return m, nil
		}
	}
	return nil, fmt.Errorf("bind %s: %w", addr, unix.EADDRINUSE)
}

func (n *Network) find(addr netip.AddrPort) *Memory {
	for _, m := range n.ports[addr.Port()] {
		if ip := m.addr.Addr(); ip == addr.Addr() || ip.IsUnspecified() || addr.Addr().IsUnspecified() {
			return m
		}
	}
	return nil
}

// Memory is a Port on a Network, for tests. It stops allocating once its queues have grown to the load.
type Memory struct {
	network *Network
	addr    netip.AddrPort
	wake    chan struct{}

	closed         bool
	arrived, given queue
}

// queue owns the bytes of its datagrams.
type queue struct {
	datagrams []Datagram
	bytes     []byte
}

func (q *queue) push(d Datagram) {
	start := len(q.bytes)
	if start+len(d.Data)+queuedCost*len(q.datagrams) > socketBuffer {
		return
	}
	q.bytes = append(q.bytes, d.Data...)
	d.Data = slices.Clip(q.bytes[start:])
	q.datagrams = append(q.datagrams, d)
}

// Receive implements Port.
func (m *Memory) Receive() ([]Datagram, error) {
	m.network.mu.Lock()
	defer m.network.mu.Unlock()
	if m.closed {
		return nil, net.ErrClosed
	}
	m.arrived, m.given = queue{m.given.datagrams[:0], m.given.bytes[:0]}, m.arrived
	return m.given.datagrams, nil
}

// Send implements Port.
func (m *Memory) Send(batch []Datagram) (first error) {
	m.network.mu.Lock()
	defer m.network.mu.Unlock()
	if m.closed {
		return net.ErrClosed
	}
	stamp := Stamp{UnixNano: time.Now().UnixNano()}
	for _, d := range batch {
		if len(d.Data) > maxPayload {
			first = unix.EMSGSIZE
		} else if to := m.network.find(d.Addr); to != nil {
			from := m.addr
			if from.Addr().IsUnspecified() {
				from = netip.AddrPortFrom(d.Addr.Addr(), from.Port())
			}
			to.arrived.push(Datagram{Data: d.Data, Addr: from, Stamp: stamp})
			to.Interrupt()
		}
	}
	return first
}

// Wait implements Port.
func (m *Memory) Wait() {
	m.network.mu.Lock()
	ready := m.closed || len(m.arrived.datagrams) > 0
	m.network.mu.Unlock()
	if !ready {
		<-m.wake
	}
}

// Interrupt implements Port.
func (m *Memory) Interrupt() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// Addr implements Port.
func (m *Memory) Addr() netip.AddrPort { return m.addr }

// Close frees the address and ends a Wait in progress.
func (m *Memory) Close() error {
	n := m.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if m.closed {
		return net.ErrClosed
	}
	m.closed = true
	n.ports[m.addr.Port()] = slices.DeleteFunc(n.ports[m.addr.Port()], func(other *Memory) bool { return other == m })
	m.Interrupt()
	return nil
}
