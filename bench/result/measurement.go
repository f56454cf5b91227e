package result

import (
	"path"
	"slices"
	"strings"
	"time"
)

// Kind says how a measurement relates to the one whose name is its own without the last element.
type Kind string

// The kinds.
const (
	Whole  Kind = ""       // it stands by itself
	Stage  Kind = "stage"  // for each sample the stages add up to the whole, and they are listed in order
	Thread Kind = "thread" // the whole holds the samples of all its threads
)

// Measurement is a latency, a rate or both.
type Measurement struct {
	// Name starts with the suite's, as in "wakeup", "wakeup/cpu1" and "insert/durable".
	Name string `json:"name"`
	// Peer is empty for our own figure, and else names the product that did the same job.
	Peer string `json:"peer,omitempty"`
	Kind Kind   `json:"kind,omitempty"`

	Count int64 `json:"count"` // with the overflows
	Lost  int64 `json:"lost"`
	// Missed counts the periods that were over before their sample could start. Those samples are in Count.
	// Beside a rate of answers that were on time, it counts the others.
	Missed int64         `json:"missed,omitempty"`
	Period time.Duration `json:"period_ns,omitempty"` // 0 unless paced

	PerSecond float64   `json:"per_second,omitempty"`        // only where the rate is the result: the median of Rates
	Rates     []float64 `json:"rounds_per_second,omitempty"` // one for each round
	// CPU is what each process involved used, in percent of one CPU.
	CPU map[string]float64 `json:"cpu_percent,omitempty"`
	// ClockError is set on a one-way time between two machines, which may be wrong by that much either way.
	ClockError time.Duration `json:"clock_error_ns,omitempty"`
	Note       string        `json:"note,omitempty"`

	*Latency // nil for a rate
}

// Suite is the first element of the name.
func (m *Measurement) Suite() string {
	suite, _, _ := strings.Cut(m.Name, "/")
	return suite
}

// Parent names the whole that a stage or a thread belongs to.
func (m *Measurement) Parent() string { return path.Dir(m.Name) }

// Append adds a later round of the same measurement.
func (m *Measurement) Append(round *Measurement) {
	for who, percent := range round.CPU {
		if m.CPU == nil {
			m.CPU = map[string]float64{}
		}
		m.CPU[who] = weighted(m.CPU[who], m.Count, percent, round.Count)
	}
	if m.Rates = append(m.Rates, round.Rates...); len(m.Rates) > 0 {
		m.PerSecond = Median(m.Rates)
	}
	m.add(round, func(t, later *Timeline) { t.Max = append(t.Max, later.Max...) })
}

// Merge adds what another thread measured at the same time.
func (m *Measurement) Merge(thread *Measurement) { m.add(thread, (*Timeline).overlay) }

func (m *Measurement) add(other *Measurement, join func(t, other *Timeline)) {
	switch {
	case other.Latency == nil || other.Count == 0:
	case m.Latency == nil || m.Count == 0:
		m.Latency = other.clone()
	default:
		m.Latency.add(m.Count, other.Latency, other.Count)
		if m.Timeline != nil && other.Timeline != nil {
			join(m.Timeline, other.Timeline)
		}
	}
	m.Count, m.Lost, m.Missed = m.Count+other.Count, m.Lost+other.Lost, m.Missed+other.Missed
	m.ClockError = max(m.ClockError, other.ClockError)
}

// Rate returns the measurement of one round that did count things in the time.
func Rate(name string, count int64, took time.Duration) *Measurement {
	m := &Measurement{Name: name, Count: count}
	if took > 0 {
		m.PerSecond = float64(count) / took.Seconds()
		m.Rates = []float64{m.PerSecond}
	}
	return m
}

// Median returns the middle value, or the upper of the two. There must be one.
func Median[T ~int64 | ~float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func weighted(a float64, weightA int64, b float64, weightB int64) float64 {
	if weightA+weightB == 0 {
		return b
	}
	return (a*float64(weightA) + b*float64(weightB)) / (float64(weightA) + float64(weightB))
}
