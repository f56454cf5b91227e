package rtps

import "slices"

// timer calls fire once its time has come. Only timers that are set cost the engine anything.
type timer struct {
	at     Time
	listed bool
	fire   func()
}

func newTimer(fire func()) timer { return timer{at: Never, fire: fire} }

func (t *timer) stop() { t.at = Never }

// arm makes the timer fire within delay.
func (e *Engine) arm(t *timer, delay Time) {
	if at := e.now + delay; at < t.at {
		t.at = (at + timerGrain - 1).Truncate(timerGrain)
		e.deadline = min(e.deadline, t.at)
		if !t.listed {
			t.listed = true
			e.timers = append(e.timers, t)
		}
	}
}

// Deadline is when Advance next has work to do.
func (e *Engine) Deadline() Time { return e.deadline }

// Advance sets the time and runs the timers that are due.
func (e *Engine) Advance(now Time) {
	e.SetTime(now)
	if e.now < e.deadline {
		return
	}
	for _, t := range e.timers {
		if t.at <= e.now {
			t.stop()
			t.fire()
		}
	}
	e.deadline = Never
	e.timers = slices.DeleteFunc(e.timers, func(t *timer) bool {
		e.deadline = min(e.deadline, t.at)
		t.listed = t.at != Never
		return !t.listed
	})
}
