package schedule

import "time"

const (
	window = 200 * time.Millisecond
	// The concurrency is at least halved when this share of the jobs, or of their time, ends late for want of a CPU.
	tolerated = 0.02
	// It grows by one after this long without that, and is whole again after calm without any deadline.
	growEvery = time.Second
	calm      = 5 * time.Second
)

// load adapts the number of lengthy jobs that run at a time to the miss ratio.
type load struct {
	limit                          int
	share                          float64
	observed, changed, lastHopeful time.Duration
	tally
}

// tally is what the present window has seen.
type tally struct {
	began                 time.Duration
	busy, spent, wasted   time.Duration
	ended, late, troubled int
	peak                  int
	bound                 bool // a job had to wait
}

// widest leaves an eighth of the places to brief jobs.
func (s *Scheduler) widest() int { return s.Connections - s.Connections/8 }

// Limit is how many lengthy jobs may run at a time.
func (s *Scheduler) Limit() int { return s.load.limit }

// Load goes from 0, when the CPUs are idle, to 1, when they are full or jobs miss their deadlines.
func (s *Scheduler) Load(now time.Duration) float64 {
	s.observe(now)
	return s.load.share
}

func (s *Scheduler) count(now time.Duration, j *Job) {
	l, late := &s.load, j.Deadline != 0 && now > j.Deadline
	if s.Counts.Done++; late {
		s.Counts.Missed++
		l.troubled++
	}
	// Fewer jobs at a time would not have helped one that had no hope, or a CPU to itself.
	if j.hopeful && (j.state == running || j.state == stopping) {
		l.ended, l.spent, l.lastHopeful = l.ended+1, l.spent+now-j.started, now
		if late && j.crowded {
			l.late, l.wasted = l.late+1, l.wasted+now-j.started
		}
	}
}

// observe accounts for the time since it was last called, in which nothing changed.
func (s *Scheduler) observe(now time.Duration) {
	l := &s.load
	l.busy, l.observed, l.peak = l.busy+(now-l.observed)*time.Duration(min(len(s.running), s.CPUs)), now, max(l.peak, s.crowd())
	length := now - l.began
	if length < window {
		return
	}
	used, trouble := float64(l.busy)/float64(length)/float64(s.CPUs), float64(l.troubled)/float64(l.ended+l.troubled+1)
	weight := min(1, float64(length)/float64(4*window))
	l.share += weight * (min(1, max(used, 10*trouble)) - l.share)
	switch {
	case !s.Adaptation:
	case float64(l.late) > tolerated*float64(l.ended) || float64(l.wasted) > tolerated*float64(l.spent):
		lower := min(l.limit, l.peak) * min(l.ended-l.late, l.ended/2+1) / (l.ended + 1)
		l.limit, l.changed = min(max(lower, s.CPUs), l.limit), now
		s.thinOut(now)
	case now-l.lastHopeful > calm:
		l.limit = s.widest()
	case l.bound && now-l.changed >= growEvery:
		l.limit, l.changed = min(l.limit+1, s.widest()), now
	}
	l.tally = tally{began: now}
}
