package perf

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	warmUpRetry = 100 * time.Millisecond
	pongWait    = 2 * time.Second
)

// Ping sends a ping whenever the last one has come back, and times whole round trips.
func (n *Node) Ping(ctx context.Context, size int, duration time.Duration) (Result, error) {
	value := KeyedSeq{Baggage: make([]byte, size-MinSize)}
	var s sample
	if err := n.warmUp(ctx, &value, &s); err != nil {
		return Result{}, err
	}
	histogram := hdrhistogram.New(1, int64(time.Hour), 3)
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var progress atomic.Int64
	go failWhenStuck(running, &progress, stop)

	var longest time.Duration
	meter := startMeter()
	for sent := meter.start; sent.Sub(meter.start) < duration; sent = time.Now() {
		if err := n.roundTrip(running, &value, &s, sent); err != nil {
			if ctx.Err() != nil {
				break
			}
			return Result{}, err
		}
		took := time.Since(sent)
		longest = max(longest, took)
		_ = histogram.RecordValue(int64(took)) // failWhenStuck keeps it in range
		progress.Add(1)
	}
	result := meter.result(histogram.TotalCount(), n.pong.Lost())
	result.Latency = &Latency{histogram.ValueAtPercentile(50), histogram.ValueAtPercentile(99), histogram.ValueAtPercentile(99.9), int64(longest)}
	return result, nil
}

func (n *Node) roundTrip(ctx context.Context, value *KeyedSeq, s *sample, now time.Time) error {
	value.Seq++
	// ddsperf reads the lowest bit of the source time as "this is a ping".
	if err := n.pings.WriteAt(*value, time.Unix(0, now.UnixNano()|1)); err != nil {
		return err
	}
	for {
		if err := n.pong.Read(ctx, s); err != nil || s.Value.Seq == value.Seq {
			return err
		}
	}
}

// warmUp pings until a pong comes, since the other end makes its writer for us in its own time.
func (n *Node) warmUp(ctx context.Context, value *KeyedSeq, s *sample) error {
	for range peerWait / warmUpRetry {
		attempt, cancel := context.WithTimeout(ctx, warmUpRetry)
		err := n.roundTrip(attempt, value, s, time.Now())
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
	}
	return fmt.Errorf("no pong within %v: run `rt-bench pong` or `ddsperf pong` on the same network and domain", peerWait)
}

func failWhenStuck(ctx context.Context, progress *atomic.Int64, stop context.CancelCauseFunc) {
	for last := int64(-1); last != progress.Load(); {
		last = progress.Load()
		select {
		case <-ctx.Done():
			return
		case <-time.After(pongWait):
		}
	}
	stop(fmt.Errorf("the other end stopped answering after %d round trips", progress.Load()))
}
