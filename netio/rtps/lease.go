package rtps

import "github.com/sqlbusrt/sqlbusrt/netio/wire"

// witness is the signs of one kind that a participant gives. Those by topic are also of one writer.
type witness struct {
	kind   wire.Liveliness
	writer wire.GUID
}

func witnessOf(kind wire.Liveliness, writer wire.GUID) witness {
	if kind != wire.ManualByTopic {
		writer.Entity = wire.AnyEntity
	}
	return witness{kind, writer}
}

// sign is the latest of a witness. The leases that go by it look at it when they would end, so a sample costs
// the same however many writers its sender has.
type sign struct {
	at     Time
	users  int
	lapsed []*lease
}

// lease is a reader's watch over one writer's liveliness.
type lease struct {
	engine   *Engine
	length   Time
	since    Time
	sign     *sign
	timer    timer
	onChange func(alive bool)
}

// watch calls onChange whenever the writer, which starts alive, loses or regains its liveliness.
func (e *Engine) watch(writer wire.GUID, t terms, onChange func(alive bool)) (stop func()) {
	if t.lease == 0 {
		return func() {}
	}
	w := witnessOf(t.kind, writer)
	if e.signs[w] == nil {
		e.signs[w] = &sign{}
	}
	l := &lease{engine: e, length: t.lease, since: e.now, sign: e.signs[w], onChange: onChange}
	l.timer = newTimer(l.check)
	l.sign.users++
	l.check()
	return func() {
		l.timer.stop()
		l.sign.lapsed = without(l.sign.lapsed, l)
		if l.sign.users--; l.sign.users == 0 {
			delete(e.signs, w)
		}
	}
}

// renewLeases takes a submessage from a writer of the current message's sender as a sign that the sender is
// running and, if manual, that its program is at work.
func (e *Engine) renewLeases(writer wire.EntityID, manual bool) {
	id := wire.GUID{Prefix: e.message.Source, Entity: writer}
	if e.renew(witnessOf(wire.Automatic, id)); manual {
		e.renew(witnessOf(wire.ManualByParticipant, id))
		e.renew(witnessOf(wire.ManualByTopic, id))
	}
}

func (e *Engine) renew(w witness) {
	if s := e.signs[w]; s != nil {
		lapsed := s.lapsed
		s.at, s.lapsed = e.now, nil
		for _, l := range lapsed {
			l.check()
			l.onChange(true)
		}
	}
}

func (l *lease) check() {
	if left := max(l.since, l.sign.at) + l.length - l.engine.now; left >= 0 {
		l.engine.arm(&l.timer, left+1)
	} else {
		l.sign.lapsed = append(l.sign.lapsed, l)
		l.onChange(false)
	}
}
