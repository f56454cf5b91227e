package role

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// journey records the times between the points that a sample passes, and the whole.
type journey struct {
	whole  *result.Recorder
	stages []*result.Recorder
	start  int64
}

func newJourney(s *worker.Session, stages ...string) *journey {
	j := &journey{whole: s.NewRecorder("", result.Whole)}
	for _, stage := range stages {
		j.stages = append(j.stages, s.NewRecorder(stage, result.Stage))
	}
	return j
}

func (j *journey) record(points ...int64) {
	if j.start == 0 {
		j.start = points[0]
	}
	since := time.Duration(points[0] - j.start)
	j.whole.Record(since, time.Duration(points[len(points)-1]-points[0]))
	for i, stage := range j.stages {
		stage.Record(since, time.Duration(points[i+1]-points[i]))
	}
}

// CollectIngest measures the way from a sample's due time to the ingest service.
func CollectIngest(ctx context.Context, s *worker.Session) error {
	j := newJourney(s, "to-stamp", "stamp-to-service")
	clockError, err := collect(ctx, s, func(t link.Timing) { j.record(t.Time, t.Arrived, t.Taken) }, func(note) {}, func() {})
	j.whole.ClockError, j.stages[0].ClockError = clockError, clockError
	return err
}

// CollectPipeline joins what Client saw of each sample with what ingest did.
func CollectPipeline(ctx context.Context, s *worker.Session) error {
	j := newJourney(s, "wait", "wire", "ingest", "journal", "insert", "query")
	// Client has one sample under way at a time, so this fills only if its notes are lost.
	timings := make(chan link.Timing, 4096)
	clockError, err := collect(ctx, s, func(t link.Timing) {
		select {
		case timings <- t:
		default:
		}
	}, func(n note) {
		for t := range timings {
			if t.Seq == n[1] {
				j.record(t.Time, n[2], t.Arrived, t.Taken, n[3], n[4], n[5])
			}
			if t.Seq >= n[1] {
				return
			}
		}
	}, func() { close(timings) })
	j.stages[1].ClockError, j.stages[3].ClockError = clockError, clockError
	return err
}

// collect hands on ingest's timings, and in another goroutine the sensor's stamps, until ctx ends and both have been
// read out. It answers clock probes, and returns the sensor's clock error.
func collect(ctx context.Context, s *worker.Session, onTiming func(link.Timing), onStamps func(note), afterTimings func()) (time.Duration, error) {
	ingest, err := state.Dir(s.Recorder).Dial(ctx, link.Network, link.Timings)
	if err != nil {
		return 0, err
	}
	defer ingest.Close()
	notes, err := openSide(s)
	if err != nil {
		return 0, err
	}
	defer notes.Close()
	if err := s.Begin(ctx, int(notes.Addr().Port())); err != nil {
		return 0, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		defer stop()
		ended <- readTimings(running, ingest, onTiming)
		afterTimings()
	}()
	clockError, err := serveNotes(running, notes, onStamps)
	stop()
	return clockError, errors.Join(err, <-ended)
}

func readTimings(ctx context.Context, ingest *net.UnixConn, onTiming func(link.Timing)) error {
	defer context.AfterFunc(ctx, func() { _ = ingest.CloseRead() })() // what has arrived can still be read
	link.Each(ingest, func(timings []link.Timing) {
		for _, t := range timings {
			if t.Seq > warmUps {
				onTiming(t)
			}
		}
	})
	if ctx.Err() == nil {
		return errors.New("the ingest service died")
	}
	return nil
}

func serveNotes(ctx context.Context, notes *side, onStamps func(note)) (clockError time.Duration, err error) {
	defer context.AfterFunc(ctx, notes.Interrupt)()
	for last := false; !last && err == nil; {
		notes.Wait()
		last = ctx.Err() != nil
		err = notes.each(func(n note, d *port.Datagram) {
			if n[0] == stampsNote {
				onStamps(n)
				return
			}
			clockError = max(clockError, time.Duration(n[2]))
			notes.send(note{answerNote, n[1], d.Stamp.UnixNano, time.Now().UnixNano()}, d.Addr)
		})
	}
	return clockError, err
}
