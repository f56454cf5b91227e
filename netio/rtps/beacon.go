package rtps

import (
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	// Four signs in a lease outlast the loss of two.
	automaticPerLease = 4
	// However often a writer is asserted, readers are told at most this often.
	manualPerLease = 8
)

// beacon gives readers the signs of life that some terms call for. Writers with the same terms share one,
// unless those are by topic.
type beacon struct {
	terms
	engine *Engine
	tell   func()
	users  int
	timer  timer

	assertedAt Time
	quietUntil Time
	untold     bool
	lapsed     bool
	lapses     int64
}

// light has the writer keep to the terms until release is called.
func (p *Participant) light(w *Writer, t terms) (b *beacon, release func()) {
	if t.lease == 0 {
		return &beacon{}, func() {}
	}
	list, tell := &p.beacons, func() { p.sendMessage(t.kind == wire.ManualByParticipant) }
	if t.kind == wire.ManualByTopic {
		list, tell = &w.beacons, w.sendLiveliness
	}
	if i := slices.IndexFunc(*list, func(b *beacon) bool { return b.terms == t }); i >= 0 {
		b = (*list)[i]
	} else {
		b = &beacon{terms: t, engine: p.Engine, tell: tell, assertedAt: p.now}
		b.timer = newTimer(b.update)
		*list = append(*list, b)
		b.update()
	}
	b.users++
	return b, func() {
		if b.users--; b.users == 0 {
			b.timer.stop()
			*list = without(*list, b)
		}
	}
}

// Assert shows that the writer is alive, and with it the participant.
func (w *Writer) Assert() {
	for _, b := range w.beacons {
		b.assert()
	}
	for _, b := range w.engine.beacons {
		if b.kind != wire.Automatic {
			b.assert()
		}
	}
}

func (b *beacon) assert() {
	b.renew()
	b.update()
}

func (b *beacon) renew() {
	b.noteLapse() // the timer may not have had its turn
	b.assertedAt, b.untold, b.lapsed = b.engine.now, true, false
}

func (b *beacon) noteLapse() {
	if !b.lapsed && b.engine.now-b.assertedAt > b.lease {
		b.lapsed = true
		b.lapses++
	}
}

func (b *beacon) update() {
	e := b.engine
	if b.kind == wire.Automatic {
		b.renew()
		e.arm(&b.timer, max(b.lease/automaticPerLease, timerGrain))
	}
	if b.untold && e.now >= b.quietUntil {
		b.untold, b.quietUntil = false, e.now+b.lease/manualPerLease
		b.tell()
	}
	if b.untold {
		e.arm(&b.timer, b.quietUntil-e.now)
	}
	if b.noteLapse(); !b.lapsed {
		e.arm(&b.timer, b.assertedAt+b.lease+1-e.now)
	}
}

func (w *Writer) sendLiveliness() {
	for _, o := range w.readers {
		o.sendHeartbeat(true)
	}
}
