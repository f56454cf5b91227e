package rtps

import "github.com/sqlbusrt/sqlbusrt/netio/wire"

// lease is a reader's watch over one writer's liveliness.
type lease struct {
	terms
	engine    *Engine
	writer    wire.EntityID
	renewedAt Time
	lapsed    bool
	timer     timer
	onChange  func(alive bool)
}

// watch calls onChange whenever the writer, which starts alive, loses or regains its liveliness.
func (e *Engine) watch(writer wire.GUID, t terms, onChange func(alive bool)) (stop func()) {
	if t.lease == 0 {
		return func() {}
	}
	l := &lease{terms: t, engine: e, writer: writer.Entity, renewedAt: e.now, onChange: onChange}
	l.timer = newTimer(l.check)
	l.check()
	e.leases[writer.Prefix] = append(e.leases[writer.Prefix], l)
	return func() {
		l.timer.stop()
		if e.leases[writer.Prefix] = without(e.leases[writer.Prefix], l); len(e.leases[writer.Prefix]) == 0 {
			delete(e.leases, writer.Prefix)
		}
	}
}

// renewLeases takes a submessage from a writer of the current message's sender as a sign that the sender is
// running and, if manual, that its program is at work.
func (e *Engine) renewLeases(writer wire.EntityID, manual bool) {
	for _, l := range e.leases[e.message.Source] {
		if l.kind == wire.Automatic || manual && (l.kind == wire.ManualByParticipant || l.writer == writer) {
			l.renew()
		}
	}
}

func (l *lease) renew() {
	if l.renewedAt = l.engine.now; l.lapsed {
		l.lapsed = false
		l.check()
		l.onChange(true)
	}
}

func (l *lease) check() {
	if left := l.renewedAt + l.lease - l.engine.now; left >= 0 {
		l.engine.arm(&l.timer, left+1)
	} else {
		l.lapsed = true
		l.onChange(false)
	}
}
