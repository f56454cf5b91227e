package rtps

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Link is a match between a local reader and a remote writer.
type Link struct {
	Writer   wire.GUID
	Reader   wire.EntityID
	Addr     netip.AddrPort
	Reliable bool
	// SkipHistory passes over what was written before the match, for a volatile reader of a durable writer
	// that leaves this to its readers.
	SkipHistory bool
	// Foreign is set for a writer of another stack, which may not ask for acknowledgements before it has to wait for them.
	Foreign bool
}

// Inbound is the reader's half of a Link: it puts samples in order and asks for the missing ones.
type Inbound struct {
	Link
	engine *Engine
	sink   Sink
	to     destination

	next      wire.Seq // every sample before it is delivered or lost
	floor     wire.Seq // no sample before it will arrive any more
	announced wire.Seq // the highest known to exist
	joined    wire.Seq // the highest that existed before the match
	heard     bool     // joined is known
	held      []*held  // in order

	acknowledger
}

// Connect starts taking a writer's samples.
func (e *Engine) Connect(link Link, sink Sink) *Inbound {
	in := &Inbound{Link: link, engine: e, sink: sink, to: destination{link.Writer.Prefix, link.Addr}, next: 1}
	in.acknowledger = acknowledger{timer: newTimer(in.onTimer), acked: 1, delay: nackDelay}
	e.setInbound(link.Writer, append(slices.Clip(e.inbound[link.Writer]), in))
	if link.Reliable {
		in.acknowledge()
	}
	return in
}

// Close delivers what has arrived, reports the rest as lost, and ends the link.
func (in *Inbound) Close() {
	in.floor = in.announced + 1
	in.drain(WriterLeft)
	if in.next <= in.announced {
		in.lose(in.announced, WriterLeft)
	}
	in.Abort()
}

// Abort ends the link and tells the sink nothing more, for when the writer will offer the rest again.
func (in *Inbound) Abort() {
	in.release(len(in.held))
	in.timer.stop()
	in.engine.setInbound(in.Writer, without(in.engine.inbound[in.Writer], in))
}

// Resume offers held samples again, and sends an acknowledgement that was withheld.
func (in *Inbound) Resume() {
	in.drain(in.lossCause())
	if in.withheld {
		in.acknowledge()
	}
}

// caughtUp reports whether everything that the writer has announced was delivered.
func (in *Inbound) caughtUp() bool { return in.heard && in.next > in.announced }

func (in *Inbound) addressed(r wire.Route) bool {
	return r.Reader == in.Reader || r.Reader == wire.AnyEntity
}

func (in *Inbound) lossCause() Cause {
	if in.Reliable {
		return WriterDropped
	}
	return Network
}

func (in *Inbound) onData(d *wire.Data, s *Sample) {
	if d.Seq < in.next {
		return
	}
	in.announced = max(in.announced, d.Seq)
	if !in.Reliable {
		in.join(d.Seq - 1)
		in.floor = max(in.floor, d.Seq)
		in.drain(Network)
	}
	if d.Seq == in.next && d.SampleSize == 0 && len(in.held) == 0 && in.sink.Deliver(s) {
		in.next++
		in.volunteer()
		return
	}
	if d.Seq >= in.next {
		in.hold(d, s)
	}
	in.drain(in.lossCause())
	if in.volunteer(); in.Reliable && len(in.held) > 0 {
		in.engine.arm(&in.timer, in.delay)
	}
}

func (in *Inbound) join(last wire.Seq) {
	if !in.heard {
		in.heard, in.joined = true, last
	}
}

func (in *Inbound) find(seq wire.Seq) (int, bool) {
	if n := len(in.held); n == 0 || in.held[n-1].Seq < seq {
		return n, false
	}
	return slices.BinarySearchFunc(in.held, seq, func(h *held, seq wire.Seq) int { return cmp.Compare(h.Seq, seq) })
}

func (in *Inbound) hold(d *wire.Data, s *Sample) {
	if d.SampleSize > MaxSampleSize {
		in.holdLoss(d.Seq, TooLarge)
		return
	}
	i, found := in.find(d.Seq)
	if !found {
		h := in.engine.buffers.get(max(len(d.Payload), int(d.SampleSize)), d.Seq == in.next)
		if h == nil {
			return
		}
		in.held = slices.Insert(in.held, i, h)
		h.describe(s)
		if d.SampleSize == 0 {
			copy(h.Payload, d.Payload)
			return
		}
		h.expectFragments(d.FragmentSize)
	}
	h := in.held[i]
	if h.missing == 0 || len(h.Payload) != int(d.SampleSize) || h.fragmentSize != d.FragmentSize {
		return
	}
	if d.FirstFragment == 1 { // some writers send the time and the status with this fragment only
		h.describe(s)
	}
	h.Stamp = s.Stamp
	h.fill(int(d.FirstFragment-1), d.Payload)
}

// holdLoss notes that a sample will never be delivered, unless it has already arrived whole.
func (in *Inbound) holdLoss(seq wire.Seq, cause Cause) {
	if i, found := in.find(seq); found {
		if h := in.held[i]; h.missing > 0 {
			h.lost, h.missing = cause, 0
		}
	} else if h := in.engine.buffers.get(0, seq == in.next); h != nil {
		h.Seq, h.lost = seq, cause
		in.held = slices.Insert(in.held, i, h)
	}
}

func (in *Inbound) onGap(g *wire.Gap) {
	if !in.Reliable {
		return
	}
	if g.First <= in.next {
		in.floor = max(in.floor, g.Also.Base)
	}
	// What lies further ahead than we ask for will be named again when we get there.
	for seq := max(g.First, in.floor, in.next); seq < min(g.Also.Base, in.next+wire.SetSpan); seq++ {
		in.holdLoss(seq, WriterDropped)
	}
	for seq := range g.Also.All() {
		if seq >= in.next {
			in.holdLoss(seq, WriterDropped)
		}
	}
	in.drain(WriterDropped)
}

// drain delivers what is in order, and gives up on what lies below the floor.
func (in *Inbound) drain(cause Cause) {
	done := 0
	for _, h := range in.held {
		if in.next < min(h.Seq, in.floor) {
			in.lose(min(h.Seq, in.floor)-1, cause)
		}
		if h.Seq > in.next || !in.settle(h, cause) {
			break
		}
		done++
	}
	if done == len(in.held) && in.next < in.floor {
		in.lose(in.floor-1, cause)
	}
	in.release(done)
}

// settle delivers or loses the sample that is next in line, if its time has come.
func (in *Inbound) settle(h *held, cause Cause) bool {
	switch {
	case h.lost != 0:
		in.lose(h.Seq, h.lost)
	case h.missing > 0 && h.Seq < in.floor:
		in.lose(h.Seq, cause)
	case h.missing == 0 && in.sink.Deliver(&h.Sample):
		in.next++
	default:
		return false
	}
	return true
}

// lose reports the samples from next to last.
func (in *Inbound) lose(last wire.Seq, cause Cause) {
	early := min(last, in.joined)
	if !in.heard {
		early = last
	}
	if in.next <= early && cause != TooLarge {
		in.sink.Lose(in.next, early, BeforeMatch)
		in.next = early + 1
	}
	if in.next <= last {
		in.sink.Lose(in.next, last, cause)
	}
	in.next = last + 1
}

func (in *Inbound) release(n int) {
	if n == 0 {
		return
	}
	for _, h := range in.held[:n] {
		in.engine.buffers.put(h)
	}
	in.held = slices.Delete(in.held, 0, n)
}
