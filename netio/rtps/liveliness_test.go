package rtps

import (
	"fmt"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const shortLease = 200 * time.Millisecond // far below the pace of participant announcements

func lively(kind wire.Liveliness) func(*wire.Endpoint) {
	return func(e *wire.Endpoint) { e.Liveliness, e.Lease = kind, shortLease }
}

func unchanged(*wire.Endpoint) {}

// keep calls sign for five seconds, each time just before the lease would end.
func (n *network) keep(sign func()) {
	for end := n.now + 5*time.Second; n.now < end; n.run(shortLease * 9 / 10) {
		sign()
	}
}

func TestAutomaticLivelinessLastsWhileTheParticipantIsHeard(t *testing.T) {
	// A reader of ours may ask for more than a writer of ours offers.
	for _, sides := range [][2]func(*wire.Endpoint){{lively(wire.Automatic), unchanged}, {unchanged, lively(wire.Automatic)}} {
		n := newNetwork(t, 1)
		r := n.observe(n.join(), endpoint(sides[1]))
		w := n.publisher(sides[0])
		n.say(w, "a1")
		n.run(30 * time.Second)
		r.expect("writer alive", "a1")
		n.cutOff()
		n.run(shortLease + 2*timerGrain)
		r.expect("writer lost", "a unregistered")
		n.cut = nil
		n.run(shortLease)
		if _, lapses := w.Broken(); lapses != 0 || r.Counts() != (Counts{LivelinessLost: 1, AliveWriters: 1}) {
			t.Errorf("the writer counts %d lapses, and the reader %+v", lapses, r.Counts())
		}
	}
}

func TestManualLivelinessNeedsTheProgram(t *testing.T) {
	for _, kind := range []wire.Liveliness{wire.ManualByParticipant, wire.ManualByTopic} {
		for i, reliability := range []func(*wire.Endpoint){unchanged, bestEffort} {
			t.Run(fmt.Sprint(livelinesses[kind], " ", i), func(t *testing.T) {
				n := newNetwork(t, 1)
				r := n.observe(n.join(), endpoint(reliability))
				w := n.publisher(lively(kind))
				unread := n.nodes[1].AddWriter(endpoint(func(e *wire.Endpoint) { e.Topic = "other" }), Options{}, WriterConfig{Backlog: 1 << 20}).Writer
				n.keep(w.Assert)
				r.expect("writer alive")
				n.run(5 * time.Second)
				r.expect("writer lost")
				if _, lapses := w.Broken(); lapses != 1 {
					t.Errorf("the writer counts %d lapses", lapses)
				}
				if n.keep(func() { n.say(unread, "a1") }); kind == wire.ManualByParticipant {
					r.expect("writer alive")
				} else {
					r.expect()
					n.say(w, "a1")
					r.expect("writer alive", "a1")
				}
			})
		}
	}
}

func TestWritersOfOneParticipantShareItsSignsAndKeepTheirLeases(t *testing.T) {
	n := newNetwork(t, 1)
	r := n.observe(n.join(), endpoint())
	p := n.join()
	add := func(kind wire.Liveliness, lease Time) *Local {
		return p.AddWriter(endpoint(func(e *wire.Endpoint) { e.Liveliness, e.Lease = kind, lease }), Options{}, WriterConfig{Backlog: 1 << 20})
	}
	expectAlive := func(after Time, want int) {
		t.Helper()
		if n.run(after); r.Counts().AliveWriters != want {
			t.Errorf("the counts are %+v, want %d alive", r.Counts(), want)
		}
	}
	short, long := add(wire.ManualByParticipant, time.Second), add(wire.ManualByParticipant, 3*time.Second)
	add(wire.ManualByTopic, time.Second)
	expectAlive(2*time.Second, 1)
	if signs := len(n.nodes[0].signs); signs != 2 {
		t.Errorf("%d signs are kept", signs)
	}
	add(wire.ManualByParticipant, time.Second) // its lease starts now, not at the last sign
	expectAlive(500*time.Millisecond, 2)
	expectAlive(time.Second, 0)
	p.Remove(short)
	n.run(time.Millisecond)
	long.Writer.Assert()
	expectAlive(time.Millisecond, 2)
	expectAlive(2*time.Second, 1)
}

func TestAssertionsAreToldAtABoundedRateAndEndWithTheWriter(t *testing.T) {
	n := newNetwork(t, 1)
	n.observe(n.join(), endpoint(lively(wire.ManualByParticipant)))
	p := n.join()
	l := p.AddWriter(endpoint(lively(wire.ManualByParticipant)), Options{}, WriterConfig{Backlog: 1 << 20})
	n.awaitReaders(l.Writer, 1)
	for end := n.now + shortLease; n.now < end; n.run(latency) {
		l.Writer.Assert()
	}
	if p.Remove(l); p.messages.Last() > manualPerLease+1 || len(p.beacons) != 0 {
		t.Errorf("%d messages were sent in one lease, and %d beacons are left", p.messages.Last(), len(p.beacons))
	}
	if n.run(time.Second); len(n.nodes[0].signs) != 0 {
		t.Error("the reader still watches the lease")
	}
}
