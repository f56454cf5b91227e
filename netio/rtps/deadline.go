package rtps

import "container/list"

// deadlines counts the periods in which an instance had no sample. All instances have the same period, so the
// order of their last samples is that of their deadlines, and one timer serves them all. It fires for an
// instance's first miss only. The later ones are worked out on demand, so that silence costs nothing.
type deadlines struct {
	engine *Engine
	period Time
	byKey  map[Key]*list.Element
	order  list.List     // of *deadline
	next   *list.Element // the first that is not silent, or nil
	timer  timer
	past   int64 // the misses of silences that have ended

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

// stop forgets all instances, and keeps the count.
func (d *deadlines) stop() {
	d.timer.stop()
	for key := range d.byKey {
		d.forget(key)
	}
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
	d.finish(element)
	*deadlineAt(element) = deadline{key: key, at: d.engine.now + d.period}
	if d.order.MoveToBack(element); d.next == nil {
		d.next = element
	}
	d.engine.arm(&d.timer, d.period)
}

func (d *deadlines) forget(key Key) {
	if element := d.byKey[key]; element != nil {
		d.finish(element)
		delete(d.byKey, key)
		d.order.Remove(element)
	}
}

// finish stops waiting for an instance that is about to leave its place in the order.
func (d *deadlines) finish(element *list.Element) {
	if d.past += d.misses(deadlineAt(element)); element == d.next {
		d.next = element.Next()
	}
}

// check notes the instances that have fallen silent.
func (d *deadlines) check() {
	for ; d.next != nil; d.next = d.next.Next() {
		due := deadlineAt(d.next)
		if left := due.at - d.engine.now; left >= 0 {
			d.engine.arm(&d.timer, left+1)
			return
		}
		if due.silent = true; d.onSilence != nil {
			d.onSilence(due.key)
		}
	}
}

// missed counts the misses up to now.
func (d *deadlines) missed() int64 {
	count := d.past
	for element := d.order.Front(); element != d.next; element = element.Next() {
		count += d.misses(deadlineAt(element))
	}
	return count
}

func (d *deadlines) misses(due *deadline) int64 {
	if !due.silent {
		return 0
	}
	return 1 + int64((d.engine.now-due.at-1)/d.period)
}

func deadlineAt(e *list.Element) *deadline {
	d, _ := e.Value.(*deadline)
	return d
}
