package perf

import (
	"context"
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// A loop that never waits looks at the clock, and lets its process's timers and signals run, this often.
const checkEvery = 1024

// Publish writes as fast as the readers allow. With durable set it needs no live reader, and counts until
// the recorder has everything on disk.
func (n *Node) Publish(ctx context.Context, size int, duration time.Duration, durable bool) (Result, error) {
	if !durable {
		waiting, cancel := context.WithTimeout(ctx, peerWait)
		defer cancel()
		if n.data.WaitForReaders(waiting, 1) != nil {
			return Result{}, fmt.Errorf("no reader within %v: run `rt-bench sub` or `ddsperf sub`, or use --durable with `sqlbus up`", peerWait)
		}
	}
	value := Sized(size)
	var count int64
	meter := startMeter()
	// ddsperf reads the lowest bit of the source time as "answer this", so the time is ours to set.
	for now := meter.start; now.Sub(meter.start) < duration && ctx.Err() == nil; now = time.Now() {
		at := time.Unix(0, now.UnixNano()&^1)
		for range max(1, checkEvery*64/max(size, 64)) {
			if err := n.data.WriteAt(value, at); err != nil {
				return Result{}, err
			}
			value.Seq++
			count++
		}
		rt.Yield()
	}
	if !durable {
		n.data.Close() // it waits for the readers, and after a flush would wait for the rows too
	} else if err := n.data.Flush(context.WithoutCancel(ctx)); err != nil {
		return Result{}, err
	}
	return meter.result(count, 0), nil
}

// Subscribe counts samples until ctx ends. The rate is taken from the first sample to the last.
func (n *Node) Subscribe(ctx context.Context) (Result, error) {
	r, err := sqlbusrt.NewReader[KeyedSeq](n.bus, dataTopic, in(shared...)...)
	if err != nil {
		return Result{}, err
	}
	var s sample
	if err := r.Read(ctx, &s); err != nil {
		return Result{}, fmt.Errorf("no sample came: run `rt-bench pub` or `ddsperf pub` on the same network and domain (%w)", err)
	}
	first, count := s.Arrived, int64(1)
	meter := startMeter()
	for ; err == nil; count++ {
		if err = r.Read(ctx, &s); count%checkEvery == 0 {
			rt.Yield()
		}
	}
	result := meter.result(count-1, r.Lost())
	if span := s.Arrived.Sub(first); span > 0 {
		result.PerSecond = float64(result.Count-1) / span.Seconds()
	}
	return result, unlessEnded(ctx, err)
}
