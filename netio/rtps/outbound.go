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
	// The reader of a keep-last writer fell behind here. It would only fall further with samples that have
	// been superseded, so up to this one it gets only the latched ones.
	behind wire.Seq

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
	return !o.skips() && (o.confirmed || o.delay < maxRetry)
}

// skips reports whether the reader is owed only the newest samples of each instance.
func (o *outbound) skips() bool { return o.writer.Depth > 0 && !o.Recorder }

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
	seq, e := o.stored(seq)
	for o.writer.Lifespan > 0 && !o.Recorder && e != nil && o.writer.expired(e) {
		seq, e = o.stored(seq + 1)
	}
	return seq, e
}

// stored is from, with expired samples included.
func (o *outbound) stored(seq wire.Seq) (wire.Seq, *entry) {
	w := o.writer
	kept := o.kept()
	if seq < kept && (o.Replay || o.skips()) {
		if !o.Replay {
			seq = max(seq, o.live, o.acked+1)
		}
		if l := w.latches.from(seq, o.live); l != nil && l.seq < kept {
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
	if !o.confirmed || o.sent == last {
		return
	}
	if o.window.closed() {
		o.noteBehind()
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
	o.noteBehind()
	switch {
	case !o.Reliable:
		o.acked = o.sent
	case o.window.wantsAnswer():
		o.heartbeat()
	default:
		o.writer.engine.arm(&o.timer, o.delay)
	}
}

func (o *outbound) noteBehind() {
	if o.skips() && o.sent < o.writer.Last() {
		o.behind = o.writer.Last()
	}
}

// send queues sample seq, or a gap from seq on. It returns the last number that it covered, and the size.
func (o *outbound) send(seq wire.Seq) (wire.Seq, int) {
	out := &o.writer.engine.out
	next, e := o.from(seq)
	if next <= o.behind {
		if l := o.writer.latches.from(next, o.live); l != nil {
			next = min(l.seq, o.behind+1)
		}
	}
	switch {
	case next > seq:
		return o.sendGap(seq, next)
	case e.Meta.end != 0:
		hash, key := Key(e.Payload), e.Payload[len(Key{}):]
		if wire.TimestampSize+wire.EndSize(key) > out.capacity() {
			key = nil
		}
		out.room(&o.to, wire.TimestampSize+wire.EndSize(key))
		out.buf = wire.AppendEnd(wire.AppendTimestamp(out.buf, e.Meta.time), o.route(), seq, e.Meta.end, hash, key)
	case sampleOverhead+len(e.Payload) <= out.capacity():
		out.room(&o.to, sampleOverhead+len(e.Payload))
		out.buf = wire.AppendData(wire.AppendTimestamp(out.buf, e.Meta.time), o.route(), seq, e.Payload)
	default:
		for fragment := 1; o.sendFragment(seq, e, fragment); fragment++ {
		}
	}
	return seq, sampleOverhead + len(e.Payload)
}

func (o *outbound) sendGap(seq, next wire.Seq) (wire.Seq, int) {
	if out := &o.writer.engine.out; o.Reliable {
		gap := wire.Gap{Route: o.route(), First: seq, Also: wire.Set{Base: next}}
		out.room(&o.to, wire.MaxControlSize)
		out.buf = gap.Append(out.buf)
	}
	return next - 1, wire.MaxControlSize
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

// heartbeat asks the reader how far it is.
func (o *outbound) heartbeat() {
	o.sendHeartbeat(false)
	o.window.asked()
	if o.timer.stop(); o.outstanding() {
		o.writer.engine.arm(&o.timer, o.delay)
	}
}

// sendHeartbeat names only what was sent, so that the reader does not ask for what the window is holding back.
// Fast DDS heeds the liveliness flag only beside the final one.
func (o *outbound) sendHeartbeat(liveliness bool) {
	e := o.writer.engine
	h := wire.Heartbeat{Route: o.route(), First: 1, Count: e.nextCount(), Final: liveliness, Liveliness: liveliness}
	if o.Reliable && !o.Replay {
		h.First, _ = o.stored(o.live)
		o.sent = max(o.sent, h.First-1)
	}
	h.Last = max(o.sent, o.live-1)
	e.out.room(&o.to, wire.MaxControlSize)
	e.out.buf = h.Append(e.out.buf)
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
