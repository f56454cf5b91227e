package rtps

import "container/list"

// deadlines counts the periods in which an instance had no sample. All instances have the same period, so the
// order of their last samples is that of their deadlines, and one timer serves them all.
type deadlines struct {
	engine *Engine
	period Time
	byKey  map[Key]*list.Element
	order  list.List // of *deadline
	timer  timer
	missed int64

	onSilence func(Key) // when set, it hears of the first miss after each sample
}

type deadline struct {
	key    Key
	at     Time
	silent bool
}

func (d *deadlines) start(e *Engine, period Time, onSilence func(Key)) {
	d.engine, d.period, d.onSilence = e, period, onSilence
	d.byKey, d.timer = map[Key]*list.Element{}, newTimer(d.check)
}

// renew starts a new period for an instance.
func (d *deadlines) renew(key Key) {
	if d.period == 0 {
		return
	}
	element := d.byKey[key]
	if element == nil {
		element = d.order.PushBack(&deadline{})
		d.byKey[key] = element
	}
	*deadlineAt(element) = deadline{key: key, at: d.engine.now + d.period}
	d.order.MoveToBack(element)
	d.engine.arm(&d.timer, d.period)
}

func (d *deadlines) forget(key Key) {
	if element := d.byKey[key]; element != nil {
		delete(d.byKey, key)
		d.order.Remove(element)
	}
}

// check counts the misses up to now.
func (d *deadlines) check() {
	for first := d.order.Front(); first != nil; first = d.order.Front() {
		due, now := deadlineAt(first), d.engine.now
		if due.at >= now {
			d.engine.arm(&d.timer, due.at-now+1)
			return
		}
		d.missed += 1 + int64((now-due.at-1)/d.period)
		due.at = now + d.period
		d.order.MoveToBack(first)
		if !due.silent && d.onSilence != nil {
			due.silent = true
			d.onSilence(due.key)
		}
	}
}

func deadlineAt(e *list.Element) *deadline {
	d, _ := e.Value.(*deadline)
	return d
}
