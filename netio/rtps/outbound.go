package rtps

import (
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	heartbeatDelay = 10 * time.Millisecond // it doubles while the reader makes no progress

	// sendCost is what a socket's buffer is charged for a datagram beyond its bytes.
	sendCost = 640

	sampleOverhead   = wire.TimestampSize + wire.DataOverhead
	fragmentOverhead = wire.TimestampSize + wire.DataFragOverhead
)

// outbound is the writer's half of a Subscription: it sends, repairs and asks for acknowledgements.
type outbound struct {
	Subscription
	writer *Writer
	to     destination

	live  wire.Seq // the first sample sent from the history; earlier ones come from the latches or not at all
	sent  wire.Seq
	acked wire.Seq
	// A reliable reader is sent nothing until it has answered: before that it may not know the writer, and
	// some readers start after whatever their first heartbeat names.
	confirmed bool
	progress  wire.Progress

	window window
	timer  timer
	delay  Time
}

func newOutbound(w *Writer, s Subscription) *outbound {
	o := &outbound{
		Subscription: s, writer: w, to: destination{s.Reader.Prefix, s.Addr},
		live: w.Last() + 1, confirmed: !s.Reliable, window: newWindow(), delay: heartbeatDelay,
	}
	if s.Recorder {
		o.live = w.first()
	}
	if !s.Replay {
		o.sent, o.acked = o.live-1, o.live-1
	}
	o.timer = newTimer(o.onTimer)
	return o
}

func (o *outbound) route() wire.Route {
	return wire.Route{Reader: o.Reader.Entity, Writer: o.writer.id}
}

func (o *outbound) responsive() bool { return o.delay < unresponsive }

// mayHoldUp reports whether the writer has to wait for this reader.
func (o *outbound) mayHoldUp() bool {
	if o.Recorder {
		return o.Lossless || o.writer.Lossless && o.Trusted
	}
	return o.confirmed || o.delay < maxRetry
}

// doneWith returns the last sample that the reader will not need from the history.
func (o *outbound) doneWith() wire.Seq {
	if o.Trusted {
		return max(o.live-1, min(o.acked, o.progress.Durable))
	}
	return max(o.live-1, o.acked)
}

// outstanding reports whether the reader still owes us an answer.
func (o *outbound) outstanding() bool {
	p := &o.progress
	return !o.confirmed || o.acked < o.sent ||
		o.Trusted && (p.Durable < o.sent || p.Visible < o.sent && !p.DatabaseDown)
}

// kept returns the first sample that the reader can have from the history. One that has forgotten the
// match must not get again what it acknowledged; a recorder drops repeats, and may have lost them.
func (o *outbound) kept() wire.Seq {
	if o.Recorder {
		return max(o.live, o.writer.first())
	}
	return max(o.live, o.writer.first(), o.acked+1)
}

// from returns the first sample at or after seq that this reader can have, or nil after the last.
func (o *outbound) from(seq wire.Seq) (wire.Seq, *entry) {
	w := o.writer
	kept := o.kept()
	if seq < kept && o.Replay {
		if l := w.latches.from(seq); l != nil && l.seq < kept {
			return l.seq, &l.entry
		}
	}
	if seq = max(seq, kept); seq > w.Last() {
		return seq, nil
	}
	return seq, w.history.At(seq - 1)
}

func (o *outbound) push() {
	last := o.writer.Last()
	if !o.confirmed || o.sent == last || o.window.closed() {
		return
	}
	cost := sendCost
	for o.sent < last && !o.window.closed() {
		var size int
		o.sent, size = o.send(o.sent + 1)
		if o.Reliable {
			o.window.spend(size + cost)
			cost = 0
		}
	}
	switch {
	case !o.Reliable:
		o.acked = o.sent
	case o.window.wantsAnswer():
		o.heartbeat()
	default:
		o.writer.engine.arm(&o.timer, o.delay)
	}
}

// send queues sample seq, or a gap from seq on. It returns the last number that it covered, and the size.
func (o *outbound) send(seq wire.Seq) (wire.Seq, int) {
	out := &o.writer.engine.out
	next, e := o.from(seq)
	switch {
	case next > seq:
		if o.Reliable {
			gap := wire.Gap{Route: o.route(), First: seq, Also: wire.Set{Base: next}}
			out.room(&o.to, wire.MaxControlSize)
			out.buf = gap.Append(out.buf)
		}
		return next - 1, wire.MaxControlSize
	case e.Meta.gone:
		out.room(&o.to, wire.TimestampSize+wire.GoneSize)
		out.buf = wire.AppendGone(wire.AppendTimestamp(out.buf, e.Meta.time), o.route(), seq, Key(e.Payload))
	case sampleOverhead+len(e.Payload) <= out.capacity():
		out.room(&o.to, sampleOverhead+len(e.Payload))
		out.buf = wire.AppendData(wire.AppendTimestamp(out.buf, e.Meta.time), o.route(), seq, e.Payload)
	default:
		for fragment := 1; o.sendFragment(seq, e, fragment); fragment++ {
		}
	}
	return seq, sampleOverhead + len(e.Payload)
}

// sendFragment returns false when the sample has no such fragment. Every fragment carries the time, which
// makes the datagrams equally long, as a segmented send needs.
func (o *outbound) sendFragment(seq wire.Seq, e *entry, fragment int) bool {
	out := &o.writer.engine.out
	size := (out.capacity() - fragmentOverhead) &^ 3
	rest := len(e.Payload) - (fragment-1)*size
	if rest <= 0 {
		return false
	}
	out.room(&o.to, fragmentOverhead+min(rest, size))
	out.buf = wire.AppendDataFrag(wire.AppendTimestamp(out.buf, e.Meta.time), o.route(), seq, e.Payload, fragment, size)
	return true
}

// heartbeat names only what was sent, so that the reader does not ask for what the window is holding back.
func (o *outbound) heartbeat() {
	e := o.writer.engine
	h := wire.Heartbeat{Route: o.route(), First: 1, Count: e.nextCount()}
	if !o.Replay {
		h.First = o.kept()
		o.sent = max(o.sent, h.First-1)
	}
	h.Last = max(o.sent, o.live-1)
	e.out.room(&o.to, wire.MaxControlSize)
	e.out.buf = h.Append(e.out.buf)
	o.window.asked()
	if o.timer.stop(); o.outstanding() {
		e.arm(&o.timer, o.delay)
	}
}

func (o *outbound) onTimer() {
	if o.outstanding() {
		o.delay = min(2*o.delay, maxRetry)
		o.heartbeat()
	}
}

func (o *outbound) onAckNack(a *wire.AckNack) {
	if !o.confirmed || !a.Final && a.Missing.Empty() {
		o.heartbeat()
	}
	first := !o.confirmed
	o.confirmed = true
	if acked := min(a.Missing.Base-1, o.writer.Last()); acked > o.acked || first {
		acked = max(acked, o.acked)
		o.sent = max(o.sent, acked)
		o.window.release(acked-o.acked, o.sent-o.acked)
		o.acked, o.delay = acked, heartbeatDelay
	}
	repaired, now := wire.Seq(0), o.writer.engine.now
	for seq := range a.Missing.All() {
		if seq > repaired && seq <= o.sent && o.window.mayRepair(now) {
			var size int
			repaired, size = o.send(seq)
			o.window.repair(seq, o.sent, size)
		}
	}
	o.push()
	if repaired > 0 || first && o.acked < o.sent {
		o.heartbeat()
	}
	o.writer.trim()
}

func (o *outbound) onNackFrag(n *wire.NackFrag) {
	if n.Seq > o.sent || !o.window.mayRepair(o.writer.engine.now) {
		return
	}
	if next, e := o.from(n.Seq); next > n.Seq {
		o.send(n.Seq)
	} else {
		for fragment := range n.Missing.All() {
			o.sendFragment(n.Seq, e, int(fragment))
			o.window.repair(n.Seq, o.sent, o.writer.engine.out.size)
		}
	}
	o.heartbeat()
}

func (o *outbound) onMark(m wire.Mark) {
	w := o.writer
	if !o.Trusted || m.Durable < o.progress.Durable || m.Durable > w.Last() ||
		w.Authentic != nil && !w.Authentic(o.Reader.Prefix, m) {
		return
	}
	m.Visible = max(m.Visible, o.progress.Visible)
	o.progress, w.marked = m.Progress, m.Progress
	if m.Durable > w.durable {
		// A loss among samples that were already durable elsewhere is no loss to this writer.
		if m.LastLost > w.durable {
			w.lastLost = m.LastLost
		}
		w.durable = m.Durable
	}
	if o.outstanding() {
		w.engine.arm(&o.timer, o.delay)
	}
	w.trim()
}
