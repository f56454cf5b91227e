package rtps

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

func (l *ledger) mark(durable, lastLost wire.Seq, mac byte) {
	l.link.SetMark(&wire.Mark{Route: l.link.route(), Progress: wire.Progress{Durable: durable, LastLost: lastLost}, MAC: [16]byte{mac}})
}

func TestBacklogGoesToANewRecorderAndToItsSuccessor(t *testing.T) {
	n := newNetwork(t, 1)
	w := n.join().AddWriter(endpoint(), Options{}, WriterConfig{Backlog: 1 << 20, UntilDurable: true}).Writer
	for range 5 {
		n.write(w, 0, 8)
	}
	first := n.subscribe(n.join(), endpoint(recording))
	n.await("the backlog", func() bool { return len(first.delivered) == 5 })
	first.mark(3, 0, 0)
	n.await("the mark", func() bool { return w.Status().Durable == 3 })
	n.nodes[1].Leave()
	n.await("the departure", func() bool { return w.Status().Recorders == 0 })
	if s := w.Status(); s.VisibleWhereUp != 0 {
		t.Errorf("the recorder's leaving made samples visible: %+v", s)
	}
	second := n.subscribe(n.join(), endpoint(recording))
	n.await("the rest", func() bool { return second.next == 6 })
	second.mark(5, 3, 0)
	n.await("the mark", w.history.Empty)
	if s := w.Status(); !slices.Equal(second.delivered, []wire.Seq{4, 5}) || s.Durable != 5 || s.LastLost != 0 {
		t.Errorf("the successor got %v, and the status is %+v", second.delivered, s)
	}
}

func TestStalledRecorderHoldsUpOnlyALosslessWriter(t *testing.T) {
	for _, lossless := range []bool{false, true} {
		n := newNetwork(t, 1)
		w := n.join().AddWriter(endpoint(), Options{}, WriterConfig{Backlog: 64 << 10, UntilDurable: true, Lossless: lossless}).Writer
		recorder := n.subscribe(n.join(), endpoint(recording))
		n.run(time.Second)
		n.cut = func(_, to netip.AddrPort) bool { return to == nodeAddr(1) }
		for w.Last() < 1000 && w.MakeRoom(1000) {
			n.write(w, 0, 1000)
		}
		n.run(time.Millisecond)
		n.cut = nil
		n.await("the recorder catching up", func() bool { return recorder.next > w.Last() })
		if held := w.Last() < 1000; held != lossless || len(recorder.losses) == 0 != lossless {
			t.Errorf("lossless %v: wrote %d, and lost %v", lossless, w.Last(), recorder.losses)
		}
	}
}

func TestOnlyAuthenticMarksOfTheWritersSiteCount(t *testing.T) {
	n := newNetwork(t, 1)
	site := func(id byte) func(*wire.Endpoint) { return func(e *wire.Endpoint) { e.Site = wire.Site{id} } }
	w := n.join().AddWriter(endpoint(site(1)), Options{}, WriterConfig{
		Backlog: 1 << 20, UntilDurable: true, Authentic: func(_ wire.Prefix, m wire.Mark) bool { return m.MAC[0] == 7 },
	}).Writer
	own, stranger := n.subscribe(n.join(), endpoint(recording, site(1))), n.subscribe(n.join(), endpoint(recording, site(2)))
	n.write(w, 0, 8)
	n.run(time.Second)
	stranger.mark(1, 0, 7)
	own.mark(1, 0, 8)
	if n.run(time.Second); w.Status().Durable != 0 || w.Status().Strangers != 1 {
		t.Fatalf("status %+v", w.Status())
	}
	// The mark is lost, and comes again in answer to a heartbeat.
	n.loss = 1
	own.mark(1, 0, 7)
	n.run(time.Millisecond)
	n.loss = 0
	n.await("the mark", func() bool { return w.Status().Durable == 1 })
}
