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

// Verdict is what a job is told.
type Verdict int

// The verdicts.
const (
	Start  Verdict = iota
	Refuse         // it cannot meet its firm deadline, or the queue is full
	Stop           // it is in a more urgent job's way; call Requeue or Finish
)

type state int

const (
	idle state = iota
	queued
	running
	stopping
	streaming
)

// Job is one execution of a query.
type Job struct {
	Deadline time.Duration // 0 for none
	Firm     bool          // it is worthless after the deadline
	Upkeep   bool          // it comes after the others, and is too short to be worth stopping
	Hungry   bool          // it can use working memory
	Cost     Estimate
	// Tell is called from within the scheduler's methods.
	Tell func(Verdict)

	// Memory is set by Start.
	Memory int64

	state                 state
	arrived, due, started time.Duration
	hopeful, crowded      bool // when it started it could be on time, and while it ran it shared its CPU
	restarts              int
}

// Crowded reports whether the job has had to share a CPU with lengthy ones.
func (j *Job) Crowded() bool { return j.crowded }

// urgent reports whether the job can still meet a deadline.
func (j *Job) urgent(now time.Duration) bool {
	return j.Deadline != 0 && now+j.Cost.Least <= j.Deadline
}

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
	if s.load.troubled++; len(s.leisurely(now)) > s.CPUs {
		// It may have been refused only because jobs without urgency crowd the CPUs.
		s.load.ended, s.load.late, s.load.lastHopeful = s.load.ended+1, s.load.late+1, now
	}
	j.Tell(Refuse)
}

// dispatch starts what can start, the most urgent first.
func (s *Scheduler) dispatch(now time.Duration) {
	for {
		brief, lengthy := s.head(now, &s.brief), s.nextLengthy(now)
		switch free := len(s.running) < s.Connections; {
		case free && lengthy != nil && s.hasRoom(now, lengthy) && (brief == nil || lengthy.due < brief.due):
			if s.start(now, lengthy); lengthy.urgent(now) {
				s.thinOut(now)
			}
		case free && brief != nil:
			s.start(now, brief)
		default:
			if s.load.bound = s.load.bound || lengthy != nil; s.Preemption {
				s.makeWay(now)
			}
			return
		}
	}
}

// nextLengthy lets overdue patient jobs have one place: they are never starved, and their backlog starves nobody.
func (s *Scheduler) nextLengthy(now time.Duration) *Job {
	keen, patient := s.head(now, &s.keen), s.head(now, &s.patient)
	if keen == nil || patient != nil && patient.due < keen.due && len(s.leisurely(now)) == 0 {
		return patient
	}
	return keen
}

// head returns a queue's first job, after clearing away those that it is too late for.
func (s *Scheduler) head(now time.Duration, queue *[]*Job) *Job {
	for len(*queue) > 0 {
		switch j := (*queue)[0]; {
		case s.Admission && j.Firm && now > j.arrived && now+j.Cost.Typical > j.Deadline:
			s.refuse(now, j)
		case j.due == j.Deadline && !j.Firm && !j.urgent(now):
			// A job that is late anyway must not make the next ones late too.
			s.release(j)
			j.due = max(now, j.Deadline) + patience
			s.enqueue(j)
		default:
			return j
		}
	}
	return nil
}

func (s *Scheduler) queueOf(j *Job) *[]*Job {
	switch {
	case j.Cost.Brief():
		return &s.brief
	case j.due == j.Deadline:
		return &s.keen
	}
	return &s.patient
}

// hasRoom lets an urgent job pass the limit where jobs that are not urgent fill it, which wastes less than a stop.
func (s *Scheduler) hasRoom(now time.Duration, lengthy *Job) bool {
	crowd := s.crowd()
	return crowd < s.load.limit || lengthy.urgent(now) && crowd < s.widest() && crowd-len(s.leisurely(now)) < s.load.limit
}

// leisurely lists the lengthy jobs that run without a deadline ahead of them.
func (s *Scheduler) leisurely(now time.Duration) (jobs []*Job) {
	for _, j := range s.running {
		if !j.Cost.Brief() && j.state == running && j.Deadline <= now {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// crowd counts the lengthy jobs that run.
func (s *Scheduler) crowd() (count int) {
	for _, j := range s.running {
		if !j.Cost.Brief() {
			count++
		}
	}
	return count
}

func (s *Scheduler) start(now time.Duration, j *Job) {
	s.release(j)
	j.state, j.started, j.Memory = running, now, s.MinMemory+s.grant(now, j)
	j.hopeful, j.crowded = j.Deadline != 0 && now+j.Cost.Floor <= j.Deadline, false
	s.running, s.spare = append(s.running, j), s.spare-(j.Memory-s.MinMemory)
	if s.crowd() > s.CPUs {
		for _, other := range s.running {
			other.crowded = true
		}
	}
	j.Tell(Start)
}

// grant is the memory that a job gets beyond the minimum. One that is not urgent leaves half for those that are.
func (s *Scheduler) grant(now time.Duration, j *Job) int64 {
	share := s.spare
	switch {
	case !j.Hungry:
		return 0
	case !s.PMM:
		share = min(share, s.Memory/int64(s.Connections)-s.MinMemory)
	case !j.urgent(now):
		share /= 2
	}
	return min(share, s.MaxMemory-s.MinMemory)
}
