package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const ms = time.Millisecond

// stage plays jobs through a scheduler, and writes down what each is told.
type stage struct {
	*Scheduler
	now  time.Duration
	jobs map[string]*Job
	told []string
}

func newStage(connections int) *stage {
	return &stage{now: time.Hour, jobs: map[string]*Job{}, Scheduler: New(Options{
		Connections: connections, CPUs: 1, Memory: 100 + int64(connections), MinMemory: 1, MaxMemory: 81,
		EDF: true, Admission: true, Adaptation: true, Preemption: true, PMM: true,
	})}
}

func (s *stage) submit(name string, j Job) {
	if j.Deadline != 0 {
		j.Deadline += s.now
	}
	j.Tell = func(v Verdict) { s.told = append(s.told, []string{"start ", "refuse ", "stop "}[v]+name) }
	s.jobs[name] = &j
	s.Submit(s.now, &j)
}

func (s *stage) finish(name string, after time.Duration) {
	s.now += after
	s.Finish(s.now, s.jobs[name])
}

func (s *stage) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(s.told, ", "); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	s.told = nil
}

func firm(deadline, cost time.Duration) Job {
	return Job{Deadline: deadline, Firm: true, Cost: Known(cost)}
}

func TestEarliestDeadlineFirstAndLateOnesLast(t *testing.T) {
	s := newStage(1)
	s.submit("first", firm(20*ms, 10*ms))
	s.submit("none", Job{})
	s.submit("far", firm(time.Second, 10*ms))
	s.submit("near", firm(100*ms, 10*ms))
	s.submit("late", Job{Deadline: 5 * ms})
	for _, name := range []string{"first", "near", "far", "none"} {
		s.finish(name, 10*ms)
	}
	s.expect(t, "start first, start near, start far, start none, start late")
}

func TestAdmissionShedsTheCostliestAtOnce(t *testing.T) {
	s := newStage(1)
	s.submit("hopeless", Job{Deadline: 5 * ms, Firm: true, Cost: Estimate{10 * ms, 10 * ms, 10 * ms}})
	s.submit("running", firm(60*ms, 50*ms))
	s.submit("too soon", firm(55*ms, 10*ms))
	s.submit("costly", firm(100*ms, 45*ms))
	s.expect(t, "refuse hopeless, start running, refuse too soon")
	s.submit("cheap", firm(100*ms, 10*ms))
	s.expect(t, "refuse costly")
}

func TestBriefJobsPassLengthyOnes(t *testing.T) {
	s := newStage(8)
	for _, name := range strings.Fields("a b c d e f g h") {
		s.submit(name, Job{})
	}
	s.submit("brief", firm(10*ms, ms/10))
	s.expect(t, "start a, start b, start c, start d, start e, start f, start g, start brief")
}

func TestALessUrgentJobMakesWayOnlySoOften(t *testing.T) {
	s := newStage(1)
	s.submit("long", Job{Cost: Known(time.Second)})
	s.expect(t, "start long")
	for range mostRestarts {
		s.submit("urgent", firm(50*ms, 10*ms))
		s.expect(t, "stop long")
		s.Requeue(s.now, s.jobs["long"])
		s.finish("urgent", 10*ms)
		s.expect(t, "start urgent, start long")
	}
	s.submit("urgent", firm(50*ms, 10*ms))
	s.expect(t, "refuse urgent")
}

func TestUrgentJobsPassALimitThatOthersFill(t *testing.T) {
	s := newStage(8)
	for _, name := range strings.Fields("a b c") {
		s.submit(name, Job{})
	}
	s.load.limit, s.load.lastHopeful = 2, s.now
	s.submit("d", Job{})
	s.submit("urgent", firm(50*ms, 10*ms))
	s.expect(t, "start a, start b, start c, start urgent, stop c")
}

func TestAnOldBacklogKeepsOnePlaceAndNoMore(t *testing.T) {
	s := newStage(2)
	s.Preemption = false
	for _, name := range strings.Fields("a b c d") {
		s.submit(name, Job{})
	}
	s.now += 2 * patience
	s.submit("urgent", Job{Deadline: time.Second})
	s.submit("next", Job{Deadline: time.Second})
	s.finish("a", 0)
	s.finish("b", 0)
	s.expect(t, "start a, start b, start urgent, start c")
}

func TestUrgentJobsGetMemoryFirstAndAStreamKeepsOnlyThat(t *testing.T) {
	s := newStage(2)
	s.submit("lazy", Job{Hungry: true})
	s.Stream(s.now, s.jobs["lazy"])
	s.submit("urgent", Job{Hungry: true, Deadline: time.Second})
	s.submit("last", Job{Hungry: true, Deadline: time.Second})
	if got := []int64{s.jobs["lazy"].Memory, s.jobs["urgent"].Memory, s.jobs["last"].Memory}; !slices.Equal(got, []int64{51, 51, 1}) {
		t.Errorf("granted %v", got)
	}
}

func TestUpkeepWaitsButNotForEver(t *testing.T) {
	s := newStage(1)
	s.submit("first", Job{})
	s.submit("upkeep", Job{Upkeep: true})
	s.submit("second", Job{})
	s.finish("first", 2*patience)
	s.submit("third", Job{})
	s.finish("second", 0)
	s.expect(t, "start first, start second, start upkeep")
}

func TestConcurrencyFollowsTheMissRatio(t *testing.T) {
	s := newStage(8)
	for range 4 {
		for _, name := range strings.Fields("a b c d e f g") {
			s.submit(name, Job{Deadline: 100 * ms, Cost: Known(20 * ms)})
		}
		s.now += window
		for name := range s.jobs {
			s.finish(name, 0)
		}
	}
	if s.Limit() != 1 || s.Load(s.now) < 0.5 {
		t.Errorf("after misses the limit is %d and the load %v", s.Limit(), s.Load(s.now))
	}
	if load := s.Load(s.now + 2*calm); s.Limit() != 7 || load > 0.01 && s.Load(s.now+4*calm) > 0.01 {
		t.Errorf("after a calm the limit is %d and the load %v", s.Limit(), load)
	}
}

func TestEveryJobEndsWithinTheBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStage(rapid.IntRange(1, 9).Draw(t, "connections"))
		spare, span := s.spare, rapid.Map(rapid.Int64Range(0, 300), func(n int64) time.Duration { return time.Duration(n) * ms })
		var jobs []*Job
		step := func(j *Job) {
			switch {
			case j.state == stopping:
				s.Requeue(s.now, j)
			case j.state == running && rapid.Bool().Draw(t, "streams"):
				s.Stream(s.now, j)
			case j.state != queued:
				s.Finish(s.now, j)
			}
		}
		for range rapid.IntRange(1, 60).Draw(t, "jobs") {
			deadline := span.Draw(t, "deadline")
			s.submit("j", Job{
				Deadline: deadline, Firm: deadline > 0 && rapid.Bool().Draw(t, "firm"), Hungry: rapid.Bool().Draw(t, "hungry"), Cost: Known(span.Draw(t, "cost") / 10),
			})
			jobs, s.now = append(jobs, s.jobs["j"]), s.now+span.Draw(t, "pause")/10
			if step(rapid.SampledFrom(jobs).Draw(t, "job")); s.Running() > s.Connections || s.spare < 0 || s.Waiting() > 0 && s.Running() == 0 {
				t.Fatalf("%d run and %d wait, with %d spare", s.Running(), s.Waiting(), s.spare)
			}
		}
		for range 4 * len(jobs) {
			for _, j := range jobs {
				step(j)
			}
		}
		for _, j := range jobs {
			s.Finish(s.now, j)
		}
		if c := s.Counts; s.spare != spare || c.Done+c.Refused != int64(len(jobs)) {
			t.Fatalf("of %d jobs: %+v, and %d of %d spare", len(jobs), c, s.spare, spare)
		}
	})
}

func TestWhatPeakAdmitsMeetsEveryDeadline(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var demands []Demand
		var releases []time.Duration
		for range 8 {
			d := Demand{time.Duration(rapid.IntRange(1, 20).Draw(t, "cost")), time.Duration(rapid.IntRange(2, 200).Draw(t, "window"))}
			if Peak(append(demands, d)) <= 1 {
				demands, releases = append(demands, d), append(releases, time.Duration(rapid.IntRange(0, 20).Draw(t, "phase")))
			}
		}
		for now := time.Duration(0); now < 5000; {
			next := -1
			for i, release := range releases {
				if release <= now && (next < 0 || release+demands[i].Window < releases[next]+demands[next].Window) {
					next = i
				}
			}
			if next < 0 {
				now++
				continue
			}
			if now, releases[next] = now+demands[next].Cost, releases[next]+demands[next].Window; now > releases[next] {
				t.Fatalf("%v of %v ended at %v", demands[next], demands, now)
			}
		}
	})
}

func TestOnlyTheVeryQueryIsRefusedForItsCostAndNotForEver(t *testing.T) {
	c, slow, other := new(Costs), Query{1, 1}, Query{1, 2}
	for range convincingRuns {
		if e := c.Estimate(time.Hour, slow); e.Least != 0 {
			t.Fatalf("convinced early: %+v", e)
		}
		c.Learn(time.Hour, slow, 50*ms, true)
	}
	c.Learn(time.Hour, slow, ms, false)
	got := []Estimate{c.Estimate(time.Hour, slow), c.Estimate(time.Hour, other), c.Estimate(2*time.Hour, slow), c.Estimate(2*time.Hour, slow)}
	if sure, likely := (Estimate{50 * ms, 50 * ms, 50 * ms}), Known(50*ms); !slices.Equal(got, []Estimate{sure, likely, likely, sure}) {
		t.Errorf("got %v", got)
	}
}
