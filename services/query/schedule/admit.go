package schedule

import "time"

// remaining guesses how much longer a job will run. One that has outrun its estimate is taken to be half done.
func (j *Job) remaining(now time.Duration) time.Duration {
	if ran := now - j.started; ran >= j.Cost.Typical {
		return ran
	}
	return j.started + j.Cost.Typical - now
}

// shed refuses a firm job if the queue that another has joined would make one late. Of those ahead of the late one it
// takes the costliest, which keeps the most on time.
func (s *Scheduler) shed(now time.Duration, joined *Job) {
	brief, places := joined.Cost.Brief(), s.load.limit
	if brief {
		places = s.Connections
	}
	var work time.Duration
	full := s.crowd() >= s.widest()
	for _, j := range s.running {
		stays, inTheWay := j.Firm || !s.mayStop(j), brief || j.Deadline > now || full
		if j.Cost.Brief() == brief && j.state == running && stays && inTheWay {
			work += j.remaining(now)
		}
	}
	var costliest *Job
	for _, j := range *s.queueOf(joined) {
		if j.Firm && (costliest == nil || j.Cost.Typical >= costliest.Cost.Typical) {
			costliest = j
		}
		if j.Firm && now+work/time.Duration(places)+j.Cost.Typical > j.Deadline {
			s.refuse(now, costliest)
			return
		}
		work += j.Cost.Typical
	}
}

// latestStart leaves room for a stop to take effect, and for an estimate that is too low or missing.
func (j *Job) latestStart() time.Duration {
	return j.Deadline - max(2*j.Cost.Typical, (j.Deadline-j.arrived)/2)
}

// makeWay stops the least urgent running job, if the most urgent queued one would otherwise start too late.
func (s *Scheduler) makeWay(now time.Duration) {
	var blocked, victim *Job
	for _, queue := range [][]*Job{s.brief, s.keen} {
		// Behind more overdue jobs than there are places, it would gain nothing.
		for _, j := range queue[:min(len(queue), s.Connections)] {
			if j.urgent(now) && (blocked == nil || j.Deadline < blocked.Deadline) {
				blocked = j
			}
		}
	}
	if blocked == nil {
		return
	}
	for _, j := range s.running {
		switch affords := !j.urgent(now) || now+blocked.Cost.Typical+2*j.Cost.Typical < j.Deadline; {
		case j.Cost.Brief() && len(s.running) < s.Connections: // its place is of no use to the blocked job
		case j.state == stopping, now < j.started+j.Cost.Typical && now+j.remaining(now) < blocked.latestStart():
			return
		case affords && s.mayStop(j) && j.worth(now) > blocked.Deadline && (victim == nil || j.worth(now) > victim.worth(now)):
			victim = j
		}
	}
	if victim != nil {
		// It must not take its place straight back.
		victim.due = max(victim.due, blocked.due+1)
		victim.stop()
	}
}

// thinOut takes the CPUs from the youngest jobs without urgency, where a limit that has fallen leaves too many of them.
func (s *Scheduler) thinOut(now time.Duration) {
	count := 0
	for _, j := range s.running {
		if !j.leisurely(now) {
			continue
		}
		if count++; count > s.load.limit && s.mayStop(j) {
			j.stop()
		}
	}
}

func (s *Scheduler) mayStop(j *Job) bool {
	return s.Preemption && !j.Upkeep && j.restarts < mostRestarts
}

func (j *Job) stop() {
	j.state, j.restarts = stopping, j.restarts+1
	j.Tell(Stop)
}

// worth orders running jobs: the higher, the less urgent. Among those without a deadline, the youngest loses least.
func (j *Job) worth(now time.Duration) time.Duration {
	const beyondDeadlines = 1 << 62
	if j.Deadline > now {
		return j.Deadline
	}
	return beyondDeadlines + j.started
}
