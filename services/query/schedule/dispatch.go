package schedule

import "time"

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
	if keen == nil || patient != nil && patient.due < keen.due && s.countLeisurely(now) == 0 {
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
	return crowd < s.load.limit || lengthy.urgent(now) && crowd < s.widest() && crowd-s.countLeisurely(now) < s.load.limit
}

// leisurely reports whether it is a lengthy job that runs without a deadline ahead of it.
func (j *Job) leisurely(now time.Duration) bool {
	return !j.Cost.Brief() && j.state == running && j.Deadline <= now
}

func (s *Scheduler) countLeisurely(now time.Duration) (count int) {
	for _, j := range s.running {
		if j.leisurely(now) {
			count++
		}
	}
	return count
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
