package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/ktrace"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/rig"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

const (
	showEvery = 250 * time.Millisecond
	// A worker that takes this much longer than it should is taken to hang.
	hangLimit = 2 * time.Minute
)

// turn is one contestant's round:
//
//	recorder ─▶ passive ends ─▶ active ends ─▶ load ─▶ go ─▶ active ends finish ─▶ stop the rest
//
// The load comes last, so that nothing has to start up under it.
type turn struct {
	*Runner
	*heat
	*contestant
	round int

	recorder *rig.Recorder
	players  []*player
	began    time.Time // zero until the word to begin
}

// player is a running end.
type player struct {
	end
	*worker.Process
	task    worker.Task
	outcome *worker.Outcome
	err     error
}

func (t *turn) title() string {
	if t.peer == "" {
		return t.name
	}
	return t.name + " (" + t.peer + ")"
}

// take returns what was measured, even with an error. The end of ctx is none.
func (t *turn) take(ctx context.Context) (measured []*result.Measurement, err error) {
	t.show()
	if t.contestant.recorder {
		if t.recorder, err = t.rig.StartRecorder(ctx, t.settings); err != nil {
			return nil, unlessStopped(ctx, err)
		}
		defer func() {
			if said := t.recorder.Stop(); err != nil && said != "" {
				err = fmt.Errorf("%w; the recorder said: %.1000s", err, said)
			}
		}()
	}
	err = t.prepare(ctx)
	var recorderCPU float64
	if err == nil {
		recorderCPU, err = t.play(ctx)
	}
	if measured = t.gather(recorderCPU); t.peer != "" && (err != nil || ctx.Err() != nil) {
		// A peer's rate may rest on the round's whole length.
		measured = slices.DeleteFunc(measured, func(m *result.Measurement) bool { return m.Latency == nil })
	}
	return measured, t.explain(unlessStopped(ctx, err))
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (t *turn) prepare(ctx context.Context) error {
	ends := t.ends
	if t.options.Load != noLoad {
		ends = append(slices.Clip(ends), end{loadRole, nearAny, true})
	}
	port := 0
	for _, e := range ends {
		first := len(t.players)
		for _, task := range t.tasks(e, port) {
			site := &t.rig.Near
			if e.at == far {
				site = &t.rig.Far
			}
			process, err := t.rig.Start(site, e.role, task)
			if err != nil {
				return err
			}
			t.players = append(t.players, &player{end: e, Process: process, task: task})
		}
		for _, p := range t.players[first:] {
			if err := t.await(ctx, p.Prepared(), hangLimit); err != nil {
				return err
			}
			port = p.Ready.Port
		}
	}
	return nil
}

func (t *turn) tasks(e end, port int) (tasks []worker.Task) {
	task := worker.Task{
		Name: t.name, Priority: t.priority, MayIdle: t.options.MayIdle, Duration: t.length, Period: t.period,
		Size: t.options.Size, Wait: t.wait, Load: t.options.Load, Port: port, Pool: t.pool, Costs: t.costs, Token: t.token,
	}
	if t.recorder != nil {
		task.Recorder, task.Key = t.recorder.Dir, t.recorder.Key
	}
	if t.peer == "" && t.run.Break == nil {
		if task.BreakAt = t.options.BreakAt; t.Trace != nil {
			task.Trace = t.Trace.Dir
		}
	}
	switch e.at {
	case near:
		task.CPU = t.rig.Near.CPU
	case nearSpare:
		if task.CPU = t.rig.SpareCPU; e.passive {
			task.Priority = min(collectorPriority, t.priority)
		}
	case nearAny:
		task.CPU = -1
	case far:
		task.CPU = t.rig.Far.CPU
	case everyCPU:
		for _, task.CPU = range t.options.CPUs {
			task.Name = fmt.Sprintf("%s/cpu%d", t.name, task.CPU)
			tasks = append(tasks, task)
		}
		return tasks
	}
	return []worker.Task{task}
}

// play returns the recorder's share of a CPU meanwhile, in percent.
func (t *turn) play(ctx context.Context) (recorderCPU float64, err error) {
	if t.recorder != nil {
		before := t.recorder.CPUTime()
		defer func() { recorderCPU = 100 * float64(t.recorder.CPUTime()-before) / float64(time.Since(t.began)) }()
	}
	t.began = time.Now()
	// The active ends are told last, since they may leave this process no CPU.
	for _, passive := range []bool{true, false} {
		for _, p := range t.players {
			if p.passive == passive {
				p.Go()
			}
		}
	}
	for _, p := range t.players {
		if !p.passive && err == nil {
			err = t.await(ctx, p.Done(), t.length+hangLimit)
		}
	}
	return 0, err
}

var errEnded = errors.New("one of its processes ended early")

// await watches over the turn until the event.
func (t *turn) await(ctx context.Context, event <-chan struct{}, limit time.Duration) error {
	for tick, hung := time.Tick(showEvery), time.After(limit); ; {
		select {
		case <-event:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-hung:
			return fmt.Errorf("it had not finished after %v", limit)
		case <-tick:
		}
		for _, p := range t.players {
			if closed(p.Done()) && (p.passive || t.began.IsZero()) {
				return errEnded
			}
		}
		if err := t.rig.Scratch.CheckRoom(); err != nil {
			return err
		}
		t.show()
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (t *turn) show() {
	s := Status{Doing: t.title(), Left: t.left + t.turnTime(t.contestant, t.options.Load != noLoad)}
	if t.rounds > 1 {
		s.Doing += fmt.Sprintf(", round %d of %d", t.round+1, t.rounds)
	}
	if !t.began.IsZero() {
		s.Left = t.left + max(0, t.length-time.Since(t.began))
	}
	for _, p := range t.players {
		if now := p.Progress(); now != nil && now.Count > 0 {
			sum := cmp.Or(s.Progress, new(worker.Progress))
			s.Progress = &worker.Progress{Count: sum.Count + now.Count, Worst: max(sum.Worst, now.Worst)}
			t.breakFor(p, now.Worst)
		}
	}
	t.Show(s)
}

// breakFor stops the trace on behalf of a worker on the other machine, which cannot do it itself.
func (t *turn) breakFor(p *player, worst time.Duration) {
	if p.at == far && t.rig.Other != nil && p.task.Trace != "" && worst > p.task.BreakAt {
		if trace, err := ktrace.Open(p.task.Trace); err == nil {
			trace.Stop(t.name+" (reported by the other machine, up to a second ago)", worst)
			_ = trace.Close() // the trace is stopped
		}
		p.task.Trace = ""
	}
}
