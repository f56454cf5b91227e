package perf

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

const (
	warmUpRetry = 100 * time.Millisecond
	pongWait    = 2 * time.Second
)

// Pinger makes one round trip at a time.
type Pinger struct {
	node   *Node
	value  KeyedSeq
	answer sample
}

// NewPinger pings until a pong comes, since the other end makes its writer for us in its own time.
func (n *Node) NewPinger(ctx context.Context, size int) (*Pinger, error) {
	p := &Pinger{node: n, value: Sized(size)}
	for range peerWait / warmUpRetry {
		attempt, cancel := context.WithTimeout(ctx, warmUpRetry)
		err := p.Trip(attempt)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return p, err
		}
	}
	return nil, fmt.Errorf("no pong within %v: run `rt-bench pong` or `ddsperf pong` on the same network and domain", peerWait)
}

// Trip sends a ping and waits for its pong.
func (p *Pinger) Trip(ctx context.Context) error {
	p.value.Seq++
	// ddsperf reads the lowest bit of the source time as "this is a ping".
	if err := p.node.pings.WriteAt(p.value, time.Unix(0, time.Now().UnixNano()|1)); err != nil {
		return err
	}
	for {
		if err := p.node.pong.Read(ctx, &p.answer); err != nil || p.answer.Value.Seq == p.value.Seq {
			return err
		}
	}
}

// Ping sends a ping whenever the last one has come back, and times whole round trips.
func (n *Node) Ping(ctx context.Context, size int, duration time.Duration) (Result, error) {
	pinger, err := n.NewPinger(ctx, size)
	if err != nil {
		return Result{}, err
	}
	trips := result.NewRecorder("ping", result.Whole, duration, 0)
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go failWhenStuck(running, trips, stop)

	meter := startMeter()
	for sent := meter.start; sent.Sub(meter.start) < duration; sent = time.Now() {
		if err := pinger.Trip(running); err != nil {
			if ctx.Err() != nil {
				break
			}
			return Result{}, err
		}
		trips.Record(sent.Sub(meter.start), time.Since(sent))
	}
	count, _ := trips.Progress()
	outcome := meter.result(count, n.pong.Lost())
	outcome.Latency = trips.Result().Latency
	return outcome, nil
}

func failWhenStuck(ctx context.Context, trips *result.Recorder, stop context.CancelCauseFunc) {
	count, last := int64(0), int64(-1)
	for count != last {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pongWait):
		}
		last = count
		count, _ = trips.Progress()
	}
	stop(fmt.Errorf("the other end stopped answering after %d round trips", count))
}
