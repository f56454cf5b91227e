package events

import (
	"slices"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/mariadb/mariadbtest"
)

// BenchmarkNudgeToDeliver sets the relay's delay beside a bare durable commit.
func BenchmarkNudgeToDeliver(b *testing.B) {
	r := newRig(b, mariadbtest.Start(b))
	r.exec("CREATE TABLE bare (v INT)")
	f := r.follow("", FromNow)
	var commits, relays []time.Duration
	for b.Loop() {
		start := time.Now()
		r.exec("INSERT INTO bare VALUES (1)")
		commits = append(commits, time.Since(start))
		r.exec("INSERT INTO calls VALUES ('a', '1')")
		start = time.Now()
		r.Nudge()
		f.next()
		relays = append(relays, time.Since(start))
	}
	for unit, times := range map[string][]time.Duration{"commit-p50-µs": commits, "relay-p50-µs": relays} {
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2].Microseconds()), unit)
	}
}

// BenchmarkEventPerRow has a trigger emit for each row, as fast as one connection can, up to a follower.
func BenchmarkEventPerRow(b *testing.B) {
	const rows = 1000
	r := newRig(b, mariadbtest.Start(b))
	f := r.follow("", FromNow)
	for b.Loop() {
		r.emit("a", 1, rows, 40)
		r.Nudge()
	}
	start := time.Now()
	for range b.N * rows {
		f.next()
	}
	b.ReportMetric(float64(b.N*rows)/(b.Elapsed()+time.Since(start)).Seconds(), "events/s")
}
