package rtps

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

func keepLast(depth int) func(*wire.Endpoint) { return func(e *wire.Endpoint) { e.Depth = depth } }

func lifespan(span Time) func(*wire.Endpoint) { return func(e *wire.Endpoint) { e.Lifespan = span } }

// cutOff parts the second node from the others.
func (n *network) cutOff() {
	n.cut = func(from, to netip.AddrPort) bool { return (from == nodeAddr(1)) != (to == nodeAddr(1)) }
}

func TestKeepLastNeverWaitsAndEndsWithTheNewestOfEachKey(t *testing.T) {
	for seed := range uint64(20) {
		n := newNetwork(t, seed)
		backlog, size := []int{16 << 10, 8 << 20}[seed%2], []int{400, 4000}[seed/2%2]
		w := n.join().AddWriter(endpoint(keepLast(2)), Options{}, WriterConfig{Backlog: backlog}).Writer
		n.write(w, 9, size) // before the match, so not owed
		reader := n.subscribe(n.join(), endpoint())
		n.awaitReaders(w, 1)
		n.loss, n.jitter, reader.congested = 0.2, time.Millisecond, true
		for i := range 2000 {
			if !w.MakeRoom(size) {
				t.Fatalf("seed %d: no room for sample %d", seed, w.Last()+1)
			}
			// Key 1 is written once, as number 1002, when the window has long been closed.
			n.write(w, map[bool]byte{true: 1}[i == 1000], size)
			n.run(latency)
		}
		early := len(reader.delivered)
		reader.congested = false
		n.await("the newest", func() bool { return reader.next > w.Last() })
		late := reader.delivered[early:]
		if !slices.Contains(late, 1002) || !slices.Contains(late, 2000) || !slices.Contains(late, 2001) || len(late) > 500 || reader.delivered[0] == 1 {
			t.Errorf("seed %d: after %d samples from %d on came %d more, ending in %v", seed, early, reader.delivered[0], len(late), late[max(0, len(late)-8):])
		}
	}
}

func TestLateReaderGetsTheNewestFewOfKeysThatHaveNotEnded(t *testing.T) {
	n := newNetwork(t, 1)
	w := n.join().AddWriter(endpoint(latching, keepLast(2)), Options{}, WriterConfig{Backlog: 1 << 20, TransientLocal: true}).Writer
	slow := n.observe(n.join(), endpoint())
	n.awaitReaders(w, 1)
	n.cutOff() // so that the writer still holds the ended keys when the late reader comes
	n.say(w, "a1", "a2", "b1", "a3", "c1", "d1", "b dispose", "c unregister", "d dispose", "d2")
	late := n.observe(n.join(), endpoint(latching))
	n.run(time.Second)
	late.expect("writer alive", "a2", "a3", "d2")
	n.cut = nil
	n.run(3 * time.Second)
	slow.expect("writer alive", "a1", "a2", "b1", "a3", "c1", "d1", "b disposed", "c unregistered", "d disposed", "d2")
	if l := &w.latches; len(l.byKey) != 2 || l.count != 3 || len(l.ended) != 0 {
		t.Errorf("%d keys, %d samples and %d ended ones are kept", len(l.byKey), l.count, len(l.ended))
	}
}

func TestEndedKeysAreBoundedBesideAStuckReader(t *testing.T) {
	n := newNetwork(t, 1)
	w := n.join().AddWriter(endpoint(keepLast(1)), Options{}, WriterConfig{Backlog: 4 << 10}).Writer
	reader := n.observe(n.join(), endpoint())
	n.awaitReaders(w, 1)
	n.cutOff()
	for range 1000 {
		n.say(w, "a1", "a dispose")
	}
	if l := &w.latches; len(l.order) > 100 || l.endedBytes > w.Backlog {
		t.Errorf("%d slots and %d bytes are kept", len(l.order), l.endedBytes)
	}
	n.cut = nil
	if n.run(3 * time.Second); reader.heard[len(reader.heard)-1] != "a disposed" {
		t.Errorf("heard %v", reader.heard)
	}
}

func TestSlowReaderHearsOfTheEndOfEveryKey(t *testing.T) {
	const keys = 26
	n := newNetwork(t, 1)
	w := n.join().AddWriter(endpoint(keepLast(1)), Options{}, WriterConfig{Backlog: 256}).Writer
	reader := n.observe(n.join(), endpoint())
	n.awaitReaders(w, 1)
	sayOfAll := func(what string) {
		for key := range rune(keys) {
			n.say(w, string('a'+key)+what)
		}
	}
	if sayOfAll("1"); len(reader.byKey) != keys {
		t.Fatalf("heard %v", reader.heard)
	}
	n.cutOff()
	sayOfAll(" dispose")
	sayOfAll(" unregister")
	n.cut, reader.heard = nil, nil
	if n.run(3 * time.Second); len(reader.heard) != keys || len(reader.byKey)+len(w.latches.ended) != 0 {
		t.Errorf("heard %q, and the writer keeps %d ended samples", reader.heard, len(w.latches.ended))
	}
}

func TestExpiredSamplesAreNotReplayedOrRepairedOrWaitedFor(t *testing.T) {
	n := newNetwork(t, 1)
	w := n.join().AddWriter(endpoint(latching, lifespan(time.Second)), Options{}, WriterConfig{Backlog: 1 << 10, TransientLocal: true}).Writer
	away := n.observe(n.join(), endpoint())
	n.awaitReaders(w, 1)
	n.cutOff()
	for w.MakeRoom(4) {
		n.say(w, "a1")
	}
	if n.run(1100 * time.Millisecond); !w.MakeRoom(4) {
		t.Fatal("expired samples hold the writer up")
	}
	n.cut = nil
	n.say(w, "b1")
	late := n.observe(n.join(), endpoint(latching))
	n.run(2 * time.Second)
	away.expect("writer alive", "b1")
	late.expect("writer alive", "b1")
}

func TestRecorderIsExemptFromThePolicies(t *testing.T) {
	n := newNetwork(t, 1)
	config := WriterConfig{Backlog: 1 << 20, UntilDurable: true, TransientLocal: true}
	w := n.join().AddWriter(endpoint(latching, keepLast(1), lifespan(time.Millisecond)), Options{}, config).Writer
	for range 500 {
		n.write(w, 0, 1000)
	}
	n.run(time.Second)
	n.loss = 0.1
	recorder := n.subscribe(n.join(), endpoint(latching, recording))
	if n.await("the backlog", func() bool { return recorder.next > 500 }); len(recorder.delivered) != 500 {
		t.Errorf("lost %v", recorder.losses)
	}
}
