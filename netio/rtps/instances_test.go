package rtps

import (
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

func exclusive(strength int32) func(*wire.Endpoint) {
	return func(e *wire.Endpoint) { e.Exclusive, e.Strength = true, strength }
}

func everySecond(e *wire.Endpoint) { e.Deadline = time.Second }

func TestEndsAreToldOnceAndForgotten(t *testing.T) {
	n := newNetwork(t, 1)
	r := n.observe(n.join(), endpoint(everySecond))
	one, other := n.publisher(), n.publisher()
	r.expect("writer alive", "writer alive")
	n.say(one, "a1", "a dispose", "a drop", "a unregister", "b1", "b dispose by hash", "c1", "c drop", "d dispose", "e dispose by hash")
	r.expect("a1", "a disposed", "b1", "b disposed", "c1", "c disposed", "d disposed")

	n.say(one, "a2", "b2")
	n.say(other, "a3", "b3")
	n.say(one, "a unregister", "b dispose")
	r.expect("a2", "b2", "a3", "b3", "b disposed")
	n.nodes[2].Leave()
	n.run(5 * time.Second)
	r.expect("writer lost", "a unregistered")
	if len(r.byKey)+len(r.deadlines.byKey) != 0 || r.Counts() != (Counts{AliveWriters: 1}) {
		t.Errorf("%d instances are left, and the counts are %+v", len(r.byKey), r.Counts())
	}
}

func TestDeadlinesAreMissedByKeyOnBothSides(t *testing.T) {
	n := newNetwork(t, 1)
	r := n.observe(n.join(), endpoint(everySecond))
	w := n.publisher(everySecond)
	n.run(5 * time.Second) // nothing is due before the first sample
	n.say(w, "a1", "b1", "c1", "c unregister")
	for range 4 {
		n.run(900 * time.Millisecond)
		n.say(w, "a2")
	}
	n.say(w, "b2")
	r.expect("writer alive", "a1", "b1", "c1", "c unregistered", "a2", "b deadline missed", "a2", "a2", "a2", "b2")
	if missed, _ := w.Broken(); missed != 3 || r.Counts().DeadlinesMissed != 3 {
		t.Errorf("the writer counts %d misses, and the reader %+v", missed, r.Counts())
	}

	// A program that keeps the timers from running still has its misses counted.
	n.now += 2500 * time.Millisecond
	w.engine.SetTime(n.now)
	w.Add(0, Key{'a'}, []byte("a3  "))
	if missed, _ := w.Broken(); missed != 7 {
		t.Errorf("the writer counts %d misses", missed)
	}
}

func TestSilentKeysAreCountedWithoutATimer(t *testing.T) {
	n := newNetwork(t, 1)
	r := n.observe(n.join(), endpoint(everySecond))
	w := n.publisher(everySecond)
	expectMisses := func(want int64) {
		t.Helper()
		if missed, _ := w.Broken(); missed != want || r.Counts().DeadlinesMissed != want {
			t.Errorf("the writer counts %d misses and the reader %d, want %d", missed, r.Counts().DeadlinesMissed, want)
		}
	}
	n.say(w, "a1", "b1", "c1")
	if n.run(10500 * time.Millisecond); w.deadlines.timer.at != Never || r.deadlines.timer.at != Never {
		t.Error("a timer still runs")
	}
	expectMisses(30)
	n.say(w, "b2", "a dispose")
	n.run(2200 * time.Millisecond)
	expectMisses(34)
	r.expect("writer alive", "a1", "b1", "c1", "a deadline missed", "b deadline missed", "c deadline missed", "b2", "a disposed", "b deadline missed")
	for l := range n.nodes[1].topic("t").locals {
		n.nodes[1].Remove(l)
	}
	n.run(time.Minute)
	expectMisses(34)
}

func TestOwnershipPassesToTheNextStrongest(t *testing.T) {
	for name, c := range map[string]struct {
		reader, strong func(*wire.Endpoint)
		fail           func(*network, *Writer)
		told           []string
	}{
		"unregisters": {fail: func(n *network, w *Writer) { n.say(w, "a unregister") }},
		"leaves":      {fail: func(n *network, _ *Writer) { n.nodes[2].Leave(); n.run(time.Millisecond) }, told: []string{"writer lost"}},
		"loses its liveliness": {
			strong: lively(wire.ManualByTopic), fail: func(n *network, _ *Writer) { n.run(1500 * time.Millisecond) }, told: []string{"writer lost"},
		},
		"misses the deadline": {
			reader: everySecond, fail: func(n *network, _ *Writer) { n.run(1500 * time.Millisecond) }, told: []string{"a deadline missed"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			with := func(strength int32, extra func(*wire.Endpoint)) func(*wire.Endpoint) {
				return func(e *wire.Endpoint) {
					if exclusive(strength)(e); extra != nil {
						extra(e)
					}
				}
			}
			n := newNetwork(t, 1)
			r := n.observe(n.join(), endpoint(with(0, c.reader)))
			weak, strong := n.publisher(exclusive(-1)), n.publisher(with(5, c.strong))
			n.say(weak, "a1")
			n.say(strong, "a2")
			n.say(weak, "a3", "b1", "b unregister", "a dispose", "a4")
			r.expect("writer alive", "writer alive", "a1", "a2", "b1", "b unregistered")
			c.fail(n, strong)
			n.say(weak, "a5")
			if r.expect(append(c.told, "a5")...); name != "leaves" {
				n.say(strong, "a6")
				if n.say(weak, "a7"); r.heard[len(r.heard)-1] != "a6" {
					t.Errorf("after the strong writer's return came %q", r.heard)
				}
			}
		})
	}
}

func TestLowerGUIDWinsATieAndItsDisposalStands(t *testing.T) {
	n := newNetwork(t, 1)
	r := n.observe(n.join(), endpoint(exclusive(0)))
	lower, higher := n.publisher(exclusive(3)), n.publisher(exclusive(3))
	n.say(higher, "a1")
	n.say(lower, "a2", "a dispose")
	n.say(higher, "a3", "a dispose")
	if r.expect("writer alive", "writer alive", "a1", "a2", "a disposed"); len(r.byKey) != 0 || r.Counts().Filtered != 1 {
		t.Errorf("%d instances are left, and the counts are %+v", len(r.byKey), r.Counts())
	}
}

func TestTimeFilterSpacesEachKeyWithoutMissingDeadlines(t *testing.T) {
	n := newNetwork(t, 1)
	r := n.observe(n.join(), endpoint(everySecond, func(e *wire.Endpoint) { e.Spacing = time.Second }))
	w := n.publisher()
	for _, words := range [][]string{{"a1"}, {"a2", "b2"}, {"a3", "b3"}, {"a4", "b4"}, {"a5", "b5", "b dispose"}} {
		n.say(w, words...)
		n.run(400 * time.Millisecond)
	}
	if r.expect("writer alive", "a1", "b2", "a4", "b5", "b disposed"); r.Counts().Filtered != 5 {
		t.Errorf("the counts are %+v", r.Counts())
	}
}
