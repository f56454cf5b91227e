package schedule

import "time"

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
