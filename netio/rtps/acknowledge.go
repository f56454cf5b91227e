package rtps

import (
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	nackDelay = 2 * time.Millisecond // before the same sample is asked for again; it doubles while nothing comes
	maxRetry  = time.Second
	// A peer whose retries have backed off this far is not waited for.
	unresponsive = 250 * time.Millisecond

	maxNackFrags = 8

	// By default a Fast DDS writer that keeps all waits at 400 unacknowledged samples, and asks every 3 s.
	volunteerEvery = 128
)

// position is a fragment of a sample, or the whole sample when the fragment is 0.
type position struct {
	seq      wire.Seq
	fragment int64
}

// acknowledger is the state of an Inbound's answers to its writer.
type acknowledger struct {
	timer    timer
	delay    Time
	acked    wire.Seq // the base of the last acknowledgement
	withheld bool
	asked    position // the first thing missing at the last request
	askedAt  Time
	mark     *wire.Mark
}

func (in *Inbound) onHeartbeat(h *wire.Heartbeat) {
	if !in.Reliable {
		return
	}
	first := !in.heard
	if first {
		in.delay = nackDelay
		if in.SkipHistory {
			in.floor = max(in.floor, h.Last+1)
		}
	}
	in.join(h.Last)
	in.floor, in.announced = max(in.floor, h.First), max(in.announced, h.Last)
	in.drain(WriterDropped)
	if first || !h.Final || !in.caughtUp() {
		in.acknowledge()
		in.sendMark()
	}
}

func (in *Inbound) onTimer() {
	if !in.caughtUp() {
		in.acknowledge()
	}
}

// volunteer acknowledges without having been asked.
func (in *Inbound) volunteer() {
	if in.Foreign && in.next-in.acked >= volunteerEvery && in.Reliable && in.heard && !in.withheld {
		in.acknowledge()
	}
}

// acknowledge says how far we are and asks for what is missing.
func (in *Inbound) acknowledge() {
	e := in.engine
	ack := wire.AckNack{Route: in.route(), Count: e.nextCount(), Final: in.heard}
	in.acked += in.sink.Acknowledge(in.next - in.acked)
	ack.Missing.Base, in.withheld = in.acked, in.acked < in.next
	switch {
	case !in.heard: // this asks for the first heartbeat
		e.arm(&in.timer, in.delay)
		in.delay = min(2*in.delay, maxRetry)
	case !in.withheld && !in.caughtUp():
		if in.mayAsk() {
			in.ask(&ack.Missing)
		}
		e.arm(&in.timer, in.delay)
	}
	e.out.room(&in.to, wire.MaxControlSize)
	e.out.buf = ack.Append(e.out.buf)
}

// mayAsk is false while an earlier request for the same thing may still be answered. Otherwise every
// heartbeat in flight would bring another copy.
func (in *Inbound) mayAsk() bool {
	wanted := position{seq: in.next}
	if len(in.held) > 0 && in.held[0].Seq == in.next && in.held[0].missing > 0 {
		wanted.fragment = in.held[0].missingFragments().Base
	}
	switch {
	case wanted != in.asked:
		in.delay = nackDelay
	case in.engine.now-in.askedAt < in.delay:
		return false
	default:
		in.delay = min(2*in.delay, maxRetry)
	}
	in.asked, in.askedAt = wanted, in.engine.now
	return true
}

// ask adds the absent samples to missing, and sends requests for the rest of incomplete ones.
func (in *Inbound) ask(missing *wire.Set) {
	e, waiting, partial := in.engine, in.held, 0
	for seq := in.next; seq <= min(in.announced, in.next+wire.SetSpan-1); seq++ {
		if len(waiting) == 0 || waiting[0].Seq != seq {
			missing.Add(seq)
			continue
		}
		if h := waiting[0]; h.missing > 0 && partial < maxNackFrags {
			nack := wire.NackFrag{Route: in.route(), Seq: seq, Missing: h.missingFragments(), Count: e.nextCount()}
			e.out.room(&in.to, wire.MaxControlSize)
			e.out.buf = nack.Append(e.out.buf)
			partial++
		}
		waiting = waiting[1:]
	}
}

// missingFragments returns the first fragments that an incomplete sample lacks, counted from 1.
func (h *held) missingFragments() (set wire.Set) {
	first := 0
	for h.have[first/64] == ^uint64(0) {
		first += 64
	}
	for h.has(first) {
		first++
	}
	set.Base = int64(first + 1)
	for i := first; i < min(h.fragments(), first+wire.SetSpan); i++ {
		if !h.has(i) {
			set.Add(int64(i + 1))
		}
	}
	return set
}

func (in *Inbound) route() wire.Route { return wire.Route{Reader: in.Reader, Writer: in.Writer.Entity} }

// SetMark sends a recorder's mark, and repeats it in answer to heartbeats. The Inbound keeps the pointer.
func (in *Inbound) SetMark(mark *wire.Mark) {
	in.mark = mark
	in.sendMark()
}

func (in *Inbound) sendMark() {
	if out := &in.engine.out; in.mark != nil {
		out.room(&in.to, wire.MaxControlSize)
		out.buf = in.mark.Append(out.buf)
	}
}
