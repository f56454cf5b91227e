// Package schedule decides when each query runs, and with how much memory. It does no I/O and reads no clock.
//
//	Submit ─▶ admission ─▶ queue, earliest deadline first ─▶ Start ─┬─▶ Finish
//	              │                 ▲          │                    ├─▶ Stream ─▶ Finish
//	              ▼                 │          ▼                    ▼
//	           Refuse               │       Refuse                 Stop
//	                                └──────── Requeue ◀─────────────┘
package schedule

import (
	"cmp"
	"slices"
	"time"
)

const (
	// A job without a deadline, or past it, is ordered as if it were due after this long. So it is never starved.
	patience = 2 * time.Second

	mostRestarts = 2
	mostQueued   = 4096
)

// Options size a scheduler, and choose its mechanisms.
type Options struct {
	Connections, CPUs                           int
	Memory, MinMemory, MaxMemory                int64
	EDF, Admission, Adaptation, Preemption, PMM bool
}

// Scheduler is for one goroutine at a time.
type Scheduler struct {
	Options
	Counts Counts

	// Each queue is in the order in which its jobs are due. The second and third have lengthy jobs, with and without a
	// deadline ahead of them.
	brief, keen, patient []*Job
	running              []*Job
	spare                int64 // memory beyond each connection's minimum
	load                 load
}

// Counts are totals since the start.
type Counts struct{ Done, Missed, Refused, Restarted int64 }

// New returns an idle scheduler.
func New(o Options) *Scheduler {
	s := &Scheduler{Options: o, spare: o.Memory - int64(o.Connections)*o.MinMemory}
	s.load.limit = s.widest()
	return s
}

// Submit adds a job. Call Finish for it in the end, whatever it is told.
func (s *Scheduler) Submit(now time.Duration, j *Job) {
	s.observe(now)
	if j.arrived, j.due = now, now+patience; j.urgent(now) && s.EDF {
		j.due = j.Deadline
	} else if j.Upkeep {
		j.due += patience
	}
	if s.Waiting() >= mostQueued || s.Admission && j.Firm && !j.urgent(now) {
		s.refuse(now, j)
		return
	}
	s.enqueue(j)
	if s.dispatch(now); j.state == queued && s.Admission {
		s.shed(now, j)
	}
}

// Requeue takes back a running job that has been stopped before it delivered anything.
func (s *Scheduler) Requeue(now time.Duration, j *Job) {
	s.observe(now)
	s.release(j)
	s.Counts.Restarted++
	s.enqueue(j)
	s.dispatch(now)
}

// Stream says that a running job has begun to deliver. From now on its reader sets its pace, so it keeps its memory
// but not its place. It reports false if the job has been told to stop.
func (s *Scheduler) Stream(now time.Duration, j *Job) bool {
	if j.state != running {
		return false
	}
	s.observe(now)
	s.running, j.state = remove(s.running, j), streaming
	s.dispatch(now)
	return true
}

// Finish ends a job in any state.
func (s *Scheduler) Finish(now time.Duration, j *Job) {
	if j.state == idle {
		return
	}
	s.observe(now)
	if !j.Upkeep {
		s.count(now, j)
	}
	s.release(j)
	s.dispatch(now)
}

// Review is to be called at the time that NextReview gives for a queued job.
func (s *Scheduler) Review(now time.Duration) {
	s.observe(now)
	s.dispatch(now)
}

// NextReview is when a job that is still queued may need others to make way.
func (s *Scheduler) NextReview(now time.Duration, j *Job) time.Duration {
	if at := j.latestStart(); j.Deadline != 0 && at > now {
		return min(at, now+patience/2)
	}
	return now + patience/2
}

// Waiting is the length of the queues.
func (s *Scheduler) Waiting() int { return len(s.brief) + len(s.keen) + len(s.patient) }

// Running counts the jobs that hold a place.
func (s *Scheduler) Running() int { return len(s.running) }

func (s *Scheduler) enqueue(j *Job) {
	queue := s.queueOf(j)
	at, _ := slices.BinarySearchFunc(*queue, j.due+1, func(other *Job, due time.Duration) int { return cmp.Compare(other.due, due) })
	*queue, j.state = slices.Insert(*queue, at, j), queued
}

func (s *Scheduler) release(j *Job) {
	if j.state == queued {
		*s.queueOf(j) = remove(*s.queueOf(j), j)
	} else {
		s.running, s.spare = remove(s.running, j), s.spare+j.Memory-s.MinMemory
	}
	j.state = idle
}

func remove(jobs []*Job, j *Job) []*Job {
	if i := slices.Index(jobs, j); i >= 0 {
		return slices.Delete(jobs, i, i+1)
	}
	return jobs
}

func (s *Scheduler) refuse(now time.Duration, j *Job) {
	if j.state == queued {
		s.release(j)
	}
	s.Counts.Refused++
	if s.load.troubled++; s.countLeisurely(now) > s.CPUs {
		// It may have been refused only because jobs without urgency crowd the CPUs.
		s.load.ended, s.load.late, s.load.lastHopeful = s.load.ended+1, s.load.late+1, now
	}
	j.Tell(Refuse)
}
