package rtps

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

var sampleSizes = []int{4, 64, 1400, 1404, 5000, 70000, 500000}

func faultyNetwork(t *testing.T, r *rapid.T) *network {
	n := newNetwork(t, rapid.Uint64().Draw(r, "seed"))
	n.loss, n.duplication = rapid.Float64Range(0, 0.25).Draw(r, "loss"), rapid.Float64Range(0, 0.2).Draw(r, "duplication")
	n.jitter = Time(rapid.IntRange(0, 3000).Draw(r, "jitter")) * time.Microsecond
	return n
}

func writeMixture(n *network, r *rapid.T, w *Writer) {
	for _, size := range rapid.SliceOfN(rapid.SampledFrom(sampleSizes), 1, 8).Draw(r, "sizes") {
		for range min(400, 1+100000/size) {
			n.write(w, 0, size)
		}
		n.run(Time(n.random.IntN(3)) * time.Millisecond)
	}
}

func TestReliableDeliversEverythingInOrderThroughFaults(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		n := faultyNetwork(t, r)
		w := n.join().AddWriter(endpoint(), Options{}, WriterConfig{Backlog: 256 << 10}).Writer
		readers := []*ledger{n.subscribe(n.join(), endpoint()), n.subscribe(n.nodes[0], endpoint())}
		n.awaitReaders(w, len(readers))
		writeMixture(n, r, w)
		n.await("all acknowledged", func() bool { return w.history.Empty() })
		for _, l := range readers {
			if len(l.delivered) != int(w.Last()) {
				r.Fatalf("delivered %d of %d, and lost %v", len(l.delivered), w.Last(), l.losses)
			}
		}
		if used := n.nodes[1].buffers.usedByNext + n.nodes[1].buffers.usedByEarly; used != 0 {
			r.Fatalf("%d bytes are still held", used)
		}
	})
}

func TestBestEffortDeliversOrCountsEachSample(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		n := faultyNetwork(t, r)
		w := n.join().AddWriter(endpoint(), Options{}, WriterConfig{Backlog: 1 << 20}).Writer
		l := n.subscribe(n.join(), endpoint(bestEffort))
		n.await("the match", func() bool { return w.Status().Readers == 1 && l.link != nil })
		writeMixture(n, r, w)
		n.run(time.Second)
		n.loss = 0
		n.write(w, 0, 4)
		n.run(time.Second)
		if l.next != w.Last()+1 || !w.history.Empty() {
			r.Fatalf("accounted for %d of %d", l.next-1, w.Last())
		}
	})
}

func TestLateReadersGetLatchedSamplesOnlyIfTheyAsk(t *testing.T) {
	n := newNetwork(t, 1)
	n.loss = 0.1
	w := n.join().AddWriter(endpoint(latching), Options{}, WriterConfig{Backlog: 1 << 20, TransientLocal: true, UntilDurable: true}).Writer
	n.write(w, 9, 3000)
	for i := range 1000 {
		n.write(w, byte(i%2), 8)
	}
	late, volatile := n.subscribe(n.join(), endpoint(latching)), n.subscribe(n.join(), endpoint())
	n.awaitReaders(w, 2)
	n.write(w, 0, 8)
	n.await("delivery", func() bool { return late.next > w.Last() && volatile.next > w.Last() })
	if !slices.Equal(late.delivered, []wire.Seq{1, 1000, 1001, 1002}) || !slices.Equal(volatile.delivered, []wire.Seq{1002}) {
		t.Errorf("transient-local got %v, volatile got %v", late.delivered, volatile.delivered)
	}
}

func TestCongestedReaderHoldsTheWriterUntilItResumes(t *testing.T) {
	n := newNetwork(t, 1)
	w := n.join().AddWriter(endpoint(), Options{}, WriterConfig{Backlog: 64 << 10}).Writer
	l := n.subscribe(n.join(), endpoint())
	n.awaitReaders(w, 1)
	l.congested = true
	for n.runUntil(time.Minute, func() bool { return w.MakeRoom(1000) }) {
		if n.write(w, 0, 1000); w.Last() > 100 {
			t.Fatal("the history is not bounded")
		}
	}
	l.congested = false
	l.link.Resume()
	if !n.runUntil(time.Millisecond, w.history.Empty) || len(l.delivered) != int(w.Last()) {
		t.Errorf("after resuming, %d of %d are delivered", len(l.delivered), w.Last())
	}
}

func TestOversizedSampleIsCountedAndPassed(t *testing.T) {
	n := newNetwork(t, 1)
	w := n.join().AddWriter(endpoint(), Options{}, WriterConfig{Backlog: 1 << 20}).Writer
	l := n.subscribe(n.join(), endpoint())
	n.awaitReaders(w, 1)
	n.write(w, 0, MaxSampleSize+4)
	n.write(w, 0, 4)
	n.await("delivery", func() bool { return l.next == 3 })
	if !slices.Equal(l.losses, []string{"1-1 too large"}) {
		t.Errorf("losses: %v", l.losses)
	}
}

type counter struct {
	Discard
	samples int
}

func (c *counter) Deliver(*Sample) bool {
	c.samples++
	return true
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	for _, size := range []int{64, 64 << 10} {
		var a, b *Engine
		carry := func(to **Engine) func([]port.Datagram) {
			return func(batch []port.Datagram) {
				for i := range batch {
					(*to).Handle(&batch[i])
				}
			}
		}
		a, b = NewEngine(wire.Prefix{1}, testDatagramSize, carry(&b)), NewEngine(wire.Prefix{2}, testDatagramSize, carry(&a))
		route := wire.Route{Reader: wire.ReaderID(1, false), Writer: wire.WriterID(1, false)}
		w, sink := a.NewWriter(route.Writer, WriterConfig{Backlog: 1 << 20}), &counter{}
		w.Match(Subscription{Reader: wire.GUID{Prefix: b.Prefix(), Entity: route.Reader}, Reliable: true})
		b.Connect(Link{Writer: wire.GUID{Prefix: a.Prefix(), Entity: route.Writer}, Reader: route.Reader, Reliable: true}, sink)
		payload := make([]byte, size)
		allocations := testing.AllocsPerRun(1, func() {
			for range 2000 {
				b.Flush()
				w.Add(1, Key{}, payload)
				w.Push()
				a.Advance(a.now + 100*time.Microsecond)
				a.Flush()
			}
		})
		if allocations != 0 || sink.samples != 4000 {
			t.Errorf("%d bytes: %v allocations in 2,000 samples, and %d of 4,000 delivered", size, allocations, sink.samples)
		}
	}
}
