package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

const (
	progressEvery = 500 * time.Millisecond
	// Only progress reports make garbage in a timed loop, so this keeps the collector away for days.
	collectAbove = 192 << 20
)

// Role is one end of a measurement. It prepares, calls Begin, and works until Task.Duration has passed or, if it
// is passive, until ctx ends. The end of ctx is no error: what it has recorded is kept.
type Role func(ctx context.Context, s *Session) error

// Session is a role's surroundings.
type Session struct {
	Task
	// Outcome gets the recorders' results in front of any that the role adds.
	Outcome Outcome
	// Busy, unless 0, is the time in which the role used its CPU, where it also spends some waiting to start or end.
	Busy time.Duration
	// OnBreak, unless nil, hears at once of the first time above BreakAt.
	OnBreak func(name string, latency time.Duration)

	recorders []*result.Recorder
	begin     chan struct{}
	began     time.Time
	cpuBefore time.Duration

	mu  sync.Mutex
	out *json.Encoder
}

// Serve reads a task and plays the role.
func Serve(ctx context.Context, in io.Reader, out io.Writer, role Role) error {
	s := &Session{out: json.NewEncoder(out), begin: make(chan struct{})}
	input := json.NewDecoder(in)
	if err := input.Decode(&s.Task); err != nil {
		return fmt.Errorf("reading the task: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		if input.Decode(new(string)) == nil {
			close(s.begin)
			_ = input.Decode(new(string)) // nothing more is sent
		}
	}()
	if err := role(ctx, s); err != nil && ctx.Err() == nil {
		s.Outcome.Error = err.Error()
	}
	if !s.began.IsZero() {
		s.Outcome.CPU = 100 * float64(CPUTime()-s.cpuBefore) / float64(cmp.Or(s.Busy, time.Since(s.began)))
	}
	var recorded []*result.Measurement
	for _, r := range s.recorders {
		recorded = append(recorded, r.Result())
	}
	s.Outcome.Measurements = append(recorded, s.Outcome.Measurements...)
	return s.say(message{Outcome: &s.Outcome})
}

// NewRecorder adds a measurement, named after the task and then the part, if there is one. Call it before Begin.
func (s *Session) NewRecorder(part string, kind result.Kind) *result.Recorder {
	name := s.Name
	if part != "" {
		name += "/" + part
	}
	r := result.NewRecorder(name, kind, s.Duration, s.Period)
	if s.BreakAt > 0 && kind != result.Stage {
		r.OnWorst = func(latency time.Duration) { s.checkBreak(name, latency) }
	}
	s.recorders = append(s.recorders, r)
	return r
}

func (s *Session) checkBreak(name string, latency time.Duration) {
	if latency > s.BreakAt && s.Outcome.Break == nil {
		s.Outcome.BrokeAt = time.Now()
		if s.OnBreak != nil {
			s.OnBreak(name, latency)
		}
		s.Outcome.Break = &result.Break{Name: name, Latency: latency}
	}
}

// Begin enters real time, announces the port of a passive end, and waits for the runner's word. Programs that
// the role starts afterwards inherit its CPU and priority.
func (s *Session) Begin(ctx context.Context, port int) error {
	if s.CPU >= 0 {
		rt.CollectOnlyAbove(collectAbove)
		grant, err := rt.Enter(rt.Options{Priority: s.Priority, CPUs: []int{s.CPU}, MayIdle: s.MayIdle})
		if err != nil {
			return err
		}
		s.Outcome.Grant = &grant
	}
	if err := s.say(message{Ready: &Ready{Port: port}}); err != nil {
		return err
	}
	select {
	case <-s.begin:
	case <-ctx.Done():
		return ctx.Err()
	}
	if len(s.recorders) > 0 {
		go s.reportProgress(ctx, s.recorders[0])
	}
	s.began, s.cpuBefore = time.Now(), CPUTime()
	return nil
}

func (s *Session) reportProgress(ctx context.Context, r *result.Recorder) {
	var p Progress
	for tick := time.Tick(progressEvery); ; {
		p.Count, p.Worst = r.Progress()
		if s.say(message{Progress: &p}) != nil {
			return
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Session) say(m message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.out.Encode(m)
}

// CPUTime is what this process has used, with the children that it has waited for.
func CPUTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it cannot fail for these
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
