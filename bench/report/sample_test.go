package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

const µs = time.Microsecond

// sampler makes up measurements: times spread around a typical one, and now and then a stall.
type sampler struct {
	*rand.Rand
	count int
	stall time.Duration // the longest
}

func (s sampler) latency(name string, kind result.Kind, typical time.Duration) *result.Measurement {
	r := result.NewRecorder(name, kind, time.Duration(s.count)*time.Millisecond, time.Millisecond)
	for i := range s.count {
		t := float64(typical) * (0.7 + 0.3*math.Exp(0.6*s.NormFloat64()))
		if s.IntN(100) == 0 {
			t += float64(s.stall) * math.Pow(s.Float64(), 8)
		}
		r.Record(time.Duration(i)*time.Millisecond, time.Duration(t))
	}
	return r.Result()
}

func rate(name, peer string, perSecond int64) *result.Measurement {
	m := &result.Measurement{Name: name, Peer: peer}
	for _, took := range []time.Duration{950, 1000, 1100} {
		round := result.Rate(name, perSecond, took*time.Millisecond)
		round.CPU = map[string]float64{"pub": 99, "sub": 61.5}
		m.Append(round)
	}
	return m
}

// coarse is m as cyclictest would give it, with buckets of 1 µs up to the limit.
func coarse(m *result.Measurement, limit time.Duration) *result.Measurement {
	fine := m.Histogram
	m.Peer, m.Resolution, m.Timeline, m.Histogram, m.Min = "cyclictest", µs, nil, nil, m.Min.Truncate(µs)
	for _, b := range fine {
		switch value, last := b.Value().Truncate(µs), len(m.Histogram)-1; {
		case value >= limit:
			m.Overflows += b.Count()
		case last >= 0 && m.Histogram[last].Value() == value:
			m.Histogram[last][1] += b.Count()
		default:
			m.Histogram = append(m.Histogram, result.Bucket{int64(value), b.Count()})
		}
	}
	m.Summarise()
	return m
}

// sampleRun has something for every figure.
func sampleRun(seed uint64, label string, stall time.Duration, cpus, count int) *result.Run {
	s := sampler{rand.New(rand.NewPCG(seed, 0)), count, stall}
	run := &result.Run{
		Label: label, Program: "rt-bench 1.0", Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Machine: result.Machine{Hostname: "rig", Kernel: "6.12.0", Preemption: "rt", CPU: "QEMU Virtual CPU", CPUs: cpus, Emulated: true,
			CommandLine: "root=/dev/vda2 isolcpus=1", Audit: []tuning.Finding{{Check: "governor", State: tuning.OK, Found: "performance"}}},
		Setup:  result.Setup{Duration: 10 * time.Second, Load: "all", LoadCommands: []string{"hackbench -l 1000", "stress-ng --vm 1"}},
		Grants: map[string]rt.Grant{"ingest": {Policy: "fifo", Priority: 80, CPUs: []int{1}, MemoryLocked: true}},
	}
	add := func(m ...*result.Measurement) { run.Measurements = append(run.Measurements, m...) }
	slower := func(d time.Duration) time.Duration { return d + d*time.Duration(seed)/4 }

	wakeup := &result.Measurement{Name: "wakeup", Period: time.Millisecond, CPU: map[string]float64{"wakeup": 1.2}}
	add(wakeup, coarse(s.latency("wakeup", result.Whole, slower(1200)), 400*µs))
	for cpu := range cpus {
		thread := s.latency(fmt.Sprint("wakeup/cpu", cpu), result.Thread, slower(4*µs))
		wakeup.Merge(thread)
		add(thread)
	}
	add(s.latency("ingest", result.Whole, slower(30*µs)),
		s.latency("ingest/to-stamp", result.Stage, slower(11*µs)), s.latency("ingest/stamp-to-service", result.Stage, slower(19*µs)))

	cyclone := s.latency("roundtrip", result.Whole, 55*µs)
	cyclone.Peer, cyclone.Histogram, cyclone.Timeline, cyclone.P999 = "cyclone", nil, nil, 0
	add(s.latency("roundtrip", result.Whole, 12*µs), cyclone, rate("throughput", "", 7e6), rate("throughput", "cyclone", 15e5))

	pipeline := s.latency("pipeline", result.Whole, 9500*µs)
	pipeline.ClockError = 12 * µs
	add(pipeline)
	for i, stage := range []string{"wait", "wire", "ingest", "journal", "insert", "query"} {
		add(s.latency("pipeline/"+stage, result.Stage, slower([]time.Duration{5, 12, 20, 2500, 6000, 900}[i]*µs)))
	}
	return run
}

// kernels are the runs of a comparison of kernels.
func kernels(count int) []*result.Run {
	return []*result.Run{sampleRun(0, "rt", 15*µs, 2, count), sampleRun(1, "stock", 2000*µs, 2, count), sampleRun(2, "full", 300*µs, 2, count)}
}

// crowd is as many runs, as long labels and as many CPUs as a report should take.
func crowd() []*result.Run {
	var runs []*result.Run
	for n := range 12 {
		run := sampleRun(uint64(n), fmt.Sprintf("rt (wind-tunnel-%d.WWW.example.org, after the firmware update of the 風洞 rig %[1]d)", n),
			time.Duration(1+n*n)*20*µs, []int{64, 8, 1, 1}[n%4], 300)
		run.Machine.Emulated, run.Setup.Load = n%2 == 0, []string{"all", "none", "cpu"}[n%3]
		runs = append(runs, run)
	}
	return runs
}

func recorded(name string, kind result.Kind, times ...time.Duration) *result.Measurement {
	r := result.NewRecorder(name, kind, time.Second, 0)
	for i, t := range times {
		r.Record(time.Duration(i)*time.Millisecond, t)
	}
	return r.Result()
}

// oddRuns has the measurements that axes find hardest.
func oddRuns() []*result.Run {
	billions := recorded("billions", result.Whole, 5*µs, 50*time.Second)
	billions.Histogram[0][1], billions.Count = 4e9-1, 4e9
	return []*result.Run{{Label: "odd", Measurements: []*result.Measurement{
		recorded("empty", result.Whole), recorded("one", result.Whole, 7*µs), recorded("zeros", result.Whole, 0, 0),
		recorded("narrow", result.Whole, 11*µs, 11100), recorded("overflows", result.Whole, time.Hour, 2*time.Hour),
		recorded("vast", result.Whole, 1, time.Minute), recorded("orphan/stage", result.Stage, 0), billions, rate("slow", "", 1),
	}}}
}
