package suite

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

// stop ends the active ends together, and then the passive ones, which have by then got all that was sent.
func (t *turn) stop() {
	for _, passive := range []bool{false, true} {
		var stopping sync.WaitGroup
		for _, p := range t.players {
			if p.passive == passive {
				stopping.Go(func() { p.outcome, p.err = p.Stop() })
			}
		}
		stopping.Wait()
	}
}

// explain prefers the workers' own errors, and among those the first end's, whose failure fails the others.
func (t *turn) explain(err error) error {
	for _, p := range t.players {
		if p.err != nil && (err == nil || errors.Is(err, errEnded)) {
			return fmt.Errorf("%s: %w", p.role, p.err)
		}
	}
	return err
}

// gather turns the workers' outcomes into the round's measurements.
func (t *turn) gather(recorderCPU float64) (measured []*result.Measurement) {
	t.stop()
	cpu := map[string]float64{}
	var due, missed int64
	for _, p := range t.players {
		if t.noteRights(p); t.costs == nil {
			t.costs = p.outcome.Costs
		}
		if o := p.outcome; o.Break != nil && (t.run.Break == nil || o.BrokeAt.Before(t.brokeAt)) {
			t.run.Break, t.brokeAt = o.Break, o.BrokeAt
		}
		if p.role != loadRole {
			measured = append(measured, p.outcome.Measurements...)
			due, missed = due+p.outcome.Due, missed+p.outcome.Missed
			cpu[p.role] += p.outcome.CPU
		}
	}
	if len(measured) == 0 {
		return nil
	}
	if measured[0].Kind == result.Thread {
		whole := &result.Measurement{Name: t.name, Period: t.period, Note: measured[0].Note}
		for _, thread := range measured {
			whole.Merge(thread)
			thread.Note = ""
		}
		measured = slices.Insert(measured, 0, whole)
	}
	if t.recorder != nil {
		cpu["recorder"] = recorderCPU
		t.noteRecorder()
	}
	first := measured[0]
	first.CPU, first.Lost, first.Missed = cpu, first.Lost+max(0, due-first.Count), first.Missed+missed
	for _, m := range measured {
		m.Peer = t.peer
	}
	return measured
}

func (t *turn) noteRights(p *player) {
	if grant := p.outcome.Grant; grant != nil {
		t.run.Grants[path.Join(p.task.Name, p.role)] = *grant
	}
}

func (t *turn) noteRecorder() {
	for name, info := range t.recorder.Services {
		if info.Grant != nil {
			t.run.Grants["recorder/"+name] = *info.Grant
		}
	}
	ingest := t.recorder.Services[service.Ingest]
	if t.run.Setup.Port = fmt.Sprintf("%s, with %s stamps", ingest.Port, ingest.Stamp); ingest.Notice != "" {
		t.note(ingest.Notice)
	}
}
