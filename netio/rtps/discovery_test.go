package rtps

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

func TestLeaseEndsTheMatchAndItComesBack(t *testing.T) {
	for name, cut := range map[string]func(from, to netip.AddrPort) bool{
		"both ways":           func(from, to netip.AddrPort) bool { return from != to },
		"writer hears nobody": func(from, to netip.AddrPort) bool { return from != to && to == nodeAddr(0) },
		"reader hears nobody": func(from, to netip.AddrPort) bool { return from != to && to == nodeAddr(1) },
	} {
		t.Run(name, func(t *testing.T) {
			n := newNetwork(t, 1)
			w := n.join().AddWriter(endpoint(), Options{}, WriterConfig{Backlog: 1 << 20}).Writer
			l := n.subscribe(n.join(), endpoint())
			n.awaitReaders(w, 1)
			peers := func() int { return len(n.nodes[0].Peers()) + len(n.nodes[1].Peers()) }
			n.cut = cut
			if n.run(testLease - time.Second); peers() != 4 {
				t.Fatal("a lease ended early")
			}
			if n.run(3 * time.Second); peers() == 4 {
				t.Fatal("no lease ended")
			}
			n.cut = nil
			n.run(5 * time.Second)
			n.write(w, 0, 8)
			n.await("delivery", func() bool { return len(l.delivered) == 1 })
		})
	}
}

func TestRemovedEndpointsAreForgottenAndNotReplayed(t *testing.T) {
	n := newNetwork(t, 1)
	p, early := n.join(), n.join()
	p.AddWriter(endpoint(), Options{}, WriterConfig{})
	for range 500 {
		l := p.AddWriter(endpoint(func(e *wire.Endpoint) { e.Topic = "brief" }), Options{}, WriterConfig{})
		n.run(time.Millisecond)
		p.Remove(l)
	}
	late := n.join()
	n.run(time.Second)
	for _, node := range []*Participant{p, early, late} {
		if known := slices.Collect(node.Remotes()); len(known) != 1 || len(node.topics) != 1 || !node.Settled() {
			t.Errorf("%d endpoints on %d topics are known", len(known), len(node.topics))
		}
	}
}

func TestNothingIsSentToAddressesThatAreNotAllowed(t *testing.T) {
	n := newNetwork(t, 1)
	p := n.join()
	outside := []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:7410")}
	announced := wire.Participant{Prefix: wire.Prefix{9}, Builtins: builtins, Lease: time.Hour, Metatraffic: outside, Unicast: outside}
	p.Handle(&port.Datagram{Addr: nodeAddr(1), Data: wire.AppendData(wire.AppendHeader(nil, announced.Prefix), announcementRoute, 1, announced.Marshal())})
	if n.run(time.Minute); n.sentTo[outside[0]] != 0 || len(p.Peers()) != 1 {
		t.Errorf("%d datagrams went outside, and %d peers are known", n.sentTo[outside[0]], len(p.Peers()))
	}
}

func TestCompatible(t *testing.T) {
	in := func(names ...string) func(*wire.Endpoint) { return func(e *wire.Endpoint) { e.Partitions = names } }
	otherType := func(e *wire.Endpoint) { e.TypeName = "U" }
	foreign := func(e *wire.Endpoint) { e.Traits = 0 }
	anyType := func(e *wire.Endpoint) { e.Traits |= wire.AnyType }
	for name, c := range map[string]struct {
		writer, reader *wire.Endpoint
		want           bool
	}{
		"equal":                        {endpoint(), endpoint(), true},
		"offers more":                  {endpoint(latching), endpoint(bestEffort), true},
		"offers too little":            {endpoint(bestEffort), endpoint(), false},
		"not durable":                  {endpoint(), endpoint(latching), false},
		"other type":                   {endpoint(otherType), endpoint(), false},
		"any type of ours":             {endpoint(otherType, bestEffort), endpoint(anyType), true},
		"any type, foreign writer":     {endpoint(otherType, foreign), endpoint(anyType), false},
		"keyed and not":                {endpoint(func(e *wire.Endpoint) { e.GUID.Entity = wire.WriterID(1, true) }), endpoint(), false},
		"representation":               {endpoint(func(e *wire.Endpoint) { e.Representations = []uint16{wire.XCDR2} }), endpoint(), false},
		"other partition":              {endpoint(in("a")), endpoint(), false},
		"one partition shared":         {endpoint(in("a", "b")), endpoint(in("b")), true},
		"pattern":                      {endpoint(in("rig/a")), endpoint(in("r*")), true},
		"pattern and default":          {endpoint(), endpoint(in("*")), true},
		"two patterns":                 {endpoint(in("a*")), endpoint(in("*")), false},
		"another class's recorder":     {endpoint(latching), endpoint(recording), false},
		"the same for a foreign write": {endpoint(latching, foreign), endpoint(recording), true},
	} {
		if got := Compatible(c.writer, c.reader); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestReaderThatForgotTheWriterGetsNoSampleTwice(t *testing.T) {
	n := newNetwork(t, 1)
	w := n.join().AddWriter(endpoint(), Options{}, WriterConfig{Backlog: 1 << 20, UntilDurable: true}).Writer
	l := n.subscribe(n.join(), endpoint())
	n.awaitReaders(w, 1)
	n.write(w, 0, 8)
	n.run(time.Second)
	n.cut = func(from, to netip.AddrPort) bool { return from != to && to == nodeAddr(1) }
	n.run(2 * testLease)
	n.cut = nil
	n.write(w, 0, 8)
	if n.run(testLease); !slices.Equal(l.delivered, []wire.Seq{1, 2}) {
		t.Errorf("delivered %v", l.delivered)
	}
}

func TestAPeerThatMissedOurAnswerIsGreetedAgain(t *testing.T) {
	n := newNetwork(t, 1)
	n.join()
	n.run(time.Minute)
	listensFrom := n.now + 5*time.Millisecond
	n.cut = func(_, to netip.AddrPort) bool { return to == nodeAddr(1) && n.now < listensFrom }
	late := n.join()
	if !n.runUntil(20*time.Millisecond, func() bool { return len(late.Peers()) == 2 }) {
		t.Error("it has to wait for the next periodic announcement")
	}
}
