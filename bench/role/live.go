package role

import (
	"context"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// onNode makes a role of a step on ddsperf's topics.
func onNode(subscribes bool, step func(context.Context, *worker.Session, *perf.Node) error, options ...sqlbusrt.Option) worker.Role {
	return func(ctx context.Context, s *worker.Session) error {
		bus, err := connect(ctx, s, perf.UserData(subscribes))
		if err != nil {
			return err
		}
		defer bus.Close()
		node, err := perf.NewNode(ctx, bus, options...)
		if err != nil {
			return err
		}
		return step(ctx, s, node)
	}
}

// Ping times round trips to Echo.
var Ping = onNode(false, func(ctx context.Context, s *worker.Session, node *perf.Node) error {
	pinger, err := node.NewPinger(ctx, s.Size)
	if err != nil {
		return err
	}
	return TimeTrips(ctx, s, pinger.Trip)
})

// TimeTrips paces and times a round trip, which is ours or a peer's.
func TimeTrips(ctx context.Context, s *worker.Session, trip func(context.Context) error) error {
	whole := s.NewRecorder("", result.Whole)
	var wait, flight *result.Recorder
	if s.Period > 0 {
		wait, flight = s.NewRecorder("wait", result.Stage), s.NewRecorder("flight", result.Stage)
	}
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	ctx, cancel := withPatience(ctx, s)
	defer cancel()
	return s.Pace(ctx, &whole.Measurement, rt.SleepUntil, func(t worker.Tick) error {
		if err := trip(ctx); err != nil {
			return err
		}
		now := rt.Now()
		if whole.Record(t.Since, now-t.Due); wait != nil {
			wait.Record(t.Since, t.Began-t.Due)
			flight.Record(t.Since, now-t.Began)
		}
		return nil
	})
}

// Echo answers Ping, whose warm-up comes before the word to begin.
var Echo = onNode(false, func(ctx context.Context, s *worker.Session, node *perf.Node) error {
	ended := make(chan error, 1)
	go func() {
		_, err := node.Pong(ctx)
		ended <- err
	}()
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	return <-ended
})

// Publish writes to Subscribe as fast as it allows.
var Publish = onNode(false, func(ctx context.Context, s *worker.Session, node *perf.Node) error {
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	_, err := node.Publish(ctx, s.Size, s.Duration, false)
	return err
})

// Subscribe measures the rate of Publish.
var Subscribe = onNode(true, func(ctx context.Context, s *worker.Session, node *perf.Node) error {
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	got, err := node.Subscribe(ctx)
	addRate(s, got)
	return err
})

// PublishDurably measures how many samples a second the recorder confirms as durable.
var PublishDurably = onNode(false, func(ctx context.Context, s *worker.Session, node *perf.Node) error {
	if err := s.Begin(ctx, 0); err != nil {
		return err
	}
	sent, err := node.Publish(ctx, s.Size, s.Duration, true)
	addRate(s, sent).Note = "a burst rate, with fsync: it lasts until the journal is full, and then falls to the row rate"
	return err
}, sqlbusrt.Lossless())

func addRate(s *worker.Session, r perf.Result) *result.Measurement {
	m := &result.Measurement{Name: s.Name, Count: r.Count, Lost: r.Lost, PerSecond: r.PerSecond}
	if r.Count > 0 {
		m.Rates = []float64{r.PerSecond}
	}
	s.Outcome.Measurements = append(s.Outcome.Measurements, m)
	return m
}
