package rtps

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	testDatagramSize = 1472
	testLease        = 10 * time.Second
	latency          = 100 * time.Microsecond
)

type flight struct {
	at       Time
	to       netip.AddrPort
	datagram port.Datagram
}

// network is a simulated one, with its own clock and seeded faults.
type network struct {
	t       testing.TB
	random  *rand.Rand
	now     Time
	flights []flight
	nodes   []*Participant
	sentTo  map[netip.AddrPort]int

	loss, duplication float64
	jitter            Time
	cut               func(from, to netip.AddrPort) bool
}

func newNetwork(t testing.TB, seed uint64) *network {
	return &network{t: t, random: rand.New(rand.NewPCG(seed, 0)), sentTo: map[netip.AddrPort]int{}}
}

func nodeAddr(i int) netip.AddrPort { return netip.AddrPortFrom(loopback, uint16(7410+2*i)) }

func (n *network) join() *Participant {
	addr := nodeAddr(len(n.nodes))
	engine := NewEngine(wire.Prefix{11: byte(len(n.nodes) + 1)}, testDatagramSize, func(batch []port.Datagram) {
		for _, d := range batch {
			n.send(addr, d)
		}
	})
	engine.SetTime(n.now)
	p := NewParticipant(engine, Config{
		Lease: testLease, Addr: addr, Seek: []netip.AddrPort{nodeAddr(0), nodeAddr(1), nodeAddr(2)},
		Allowed: netip.Addr.IsLoopback, WallClock: func() int64 { return int64(n.now) },
	})
	n.nodes = append(n.nodes, p)
	return p
}

func (n *network) send(from netip.AddrPort, d port.Datagram) {
	if n.sentTo[d.Addr]++; len(d.Data) > testDatagramSize {
		n.t.Fatalf("a datagram has %d bytes", len(d.Data))
	}
	if n.cut != nil && n.cut(from, d.Addr) {
		return
	}
	for again := n.random.Float64() >= n.loss; again; again = n.random.Float64() < n.duplication {
		at := n.now + latency + Time(n.random.Int64N(int64(n.jitter)+1))
		i := sort.Search(len(n.flights), func(i int) bool { return n.flights[i].at > at })
		n.flights = slices.Insert(n.flights, i, flight{at, d.Addr, port.Datagram{Data: bytes.Clone(d.Data), Addr: from}})
	}
}

// runUntil reports whether done came true within the limit, in simulated time.
func (n *network) runUntil(limit Time, done func() bool) bool {
	for end := n.now + limit; !done(); {
		next := end
		for _, p := range n.nodes {
			p.Flush()
			next = min(next, p.Deadline())
		}
		if len(n.flights) > 0 {
			next = min(next, n.flights[0].at)
		}
		n.now = max(n.now, next)
		for _, p := range n.nodes {
			p.Advance(n.now)
		}
		if n.now >= end {
			return false
		}
		if len(n.flights) > 0 && n.flights[0].at <= n.now {
			f := n.flights[0]
			n.flights, f.datagram.Stamp.UnixNano = n.flights[1:], int64(n.now)
			if i := int(f.to.Port()-nodeAddr(0).Port()) / 2; i < len(n.nodes) {
				n.nodes[i].Handle(&f.datagram)
			}
		}
	}
	return true
}

func (n *network) run(d Time) { n.runUntil(d, func() bool { return false }) }

func (n *network) await(what string, done func() bool) {
	n.t.Helper()
	if !n.runUntil(5*time.Minute, done) {
		n.t.Fatalf("never: %s", what)
	}
}

// write waits for room, and sends the sample that payloadOf describes.
func (n *network) write(w *Writer, key byte, size int) {
	n.t.Helper()
	n.await("room to write", func() bool { return w.MakeRoom(size) })
	w.Add(w.Last()+1, Key{key}, payloadOf(w.Last()+1, size))
	w.Push()
}

func payloadOf(seq wire.Seq, size int) []byte {
	payload := make([]byte, 0, size)
	for len(payload) < size {
		payload = binary.LittleEndian.AppendUint32(payload, uint32(seq)*7919+uint32(len(payload)))
	}
	return payload
}

// ledger is a sink that checks the promise of Sink, and the content of each sample.
type ledger struct {
	t         testing.TB
	link      *Inbound
	next      wire.Seq
	delivered []wire.Seq
	losses    []string
	congested bool
}

func (l *ledger) account(first, last wire.Seq) {
	if first != l.next || last < first {
		l.t.Fatalf("told of %d to %d, while expecting %d", first, last, l.next)
	}
	l.next = last + 1
}

func (l *ledger) Deliver(s *Sample) bool {
	if l.account(s.Seq, s.Seq); s.Time != s.Seq || !bytes.Equal(s.Payload, payloadOf(s.Seq, len(s.Payload))) {
		l.t.Fatalf("sample %d has changed on the way", s.Seq)
	}
	l.delivered = append(l.delivered, s.Seq)
	return true
}

func (l *ledger) Lose(first, last wire.Seq, cause Cause) {
	l.account(first, last)
	name := []string{"", "before match", "network", "dropped", "left", "too large"}[cause]
	l.losses = append(l.losses, fmt.Sprintf("%d-%d %s", first, last, name))
}

func (l *ledger) Acknowledge(waiting int64) int64 {
	if l.congested {
		return 0
	}
	return waiting
}

func endpoint(change ...func(*wire.Endpoint)) *wire.Endpoint {
	e := &wire.Endpoint{Topic: "t", TypeName: "T", Reliable: true, Traits: wire.Native}
	for _, c := range change {
		c(e)
	}
	return e
}

func bestEffort(e *wire.Endpoint) { e.Reliable = false }
func latching(e *wire.Endpoint)   { e.Durability = wire.TransientLocal }
func recording(e *wire.Endpoint)  { e.Traits |= wire.Recorder }

func (n *network) subscribe(p *Participant, e *wire.Endpoint) *ledger {
	l := &ledger{t: n.t}
	p.AddReader(e, Options{}, func(_ *Remote, link Link) func() {
		l.next, l.link = 1, p.Connect(link, l)
		return l.link.Close
	})
	return l
}

func (n *network) awaitReaders(w *Writer, count int) {
	n.t.Helper()
	n.await("the match", func() bool { return w.Status().Readers == count })
}
