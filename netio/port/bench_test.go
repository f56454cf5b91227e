package port

import (
	"slices"
	"testing"
	"time"
)

// pass sends a batch and receives it on the same goroutine, so that a benchmark needs one CPU and measures the
// cost of both ends.
func pass(b *testing.B, from, to Port, batch []Datagram, wait bool) {
	if err := from.Send(batch); err != nil {
		b.Fatal(err)
	}
	for n := 0; n < len(batch); {
		if wait {
			to.Wait()
		}
		got, err := to.Receive()
		if err != nil {
			b.Fatal(err)
		}
		n += len(got)
	}
}

func benchmarkPorts(b *testing.B, run func(*testing.B, route)) {
	for _, name := range []string{"udp", "raw"} {
		b.Run(name, func(b *testing.B) {
			r := routes[name](b)
			watchdog := time.AfterFunc(10*patience, func() { _, _ = r.sender.Close(), r.receiver.Close() })
			defer watchdog.Stop()
			b.ReportAllocs()
			run(b, r)
		})
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	for _, mode := range []string{"poll", "wait"} {
		b.Run(mode, func(b *testing.B) {
			benchmarkPorts(b, func(b *testing.B, r route) {
				there, back := batchOf(r.to, 64), batchOf(r.from, 64)
				for b.Loop() {
					pass(b, r.sender, r.receiver, there, mode == "wait")
					pass(b, r.receiver, r.sender, back, mode == "wait")
				}
			})
		})
	}
}

func benchmarkBulk(b *testing.B, size, count int) {
	benchmarkPorts(b, func(b *testing.B, r route) {
		batch := batchOf(r.to, slices.Repeat([]int{size}, count)...)
		b.SetBytes(int64(size * count))
		for b.Loop() {
			pass(b, r.sender, r.receiver, batch, false)
		}
	})
}

func BenchmarkSegmented(b *testing.B)  { benchmarkBulk(b, 1472, 44) }
func BenchmarkFragmented(b *testing.B) { benchmarkBulk(b, 14720, 4) }
