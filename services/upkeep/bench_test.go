package upkeep

import (
	"slices"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
)

// BenchmarkKeepUp records 100,000 rows a second, 1,000 for each iteration, and keeps about two seconds of them.
func BenchmarkKeepUp(b *testing.B) {
	const rows, period = 1000, 10 * time.Millisecond
	keep := configs.Duration{Duration: 2 * time.Second}
	for name, topic := range map[string]configs.Topic{
		"nothing":          {},
		"keep_for":         {KeepFor: keep},
		"keep_size":        {KeepSize: 200_000 * readingBytes},
		"keep_for+rollups": {KeepFor: keep, Rollups: []string{configs.RollupSecond, configs.RollupMinute}},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			table := r.table("a")
			topic.Name = "a"
			r.run(topic)
			start := time.Now()
			for due := start; b.Loop(); due = due.Add(period) {
				time.Sleep(time.Until(due.Add(period)))
				r.load(table, due, period/rows, rows)
			}
			elapsed := time.Since(start)
			var left float64
			must(b, r.user.QueryRowContext(b.Context(), "SELECT count(*) FROM a").Scan(&left))
			b.ReportMetric(float64(b.N*rows)/elapsed.Seconds(), "rows/s")
			b.ReportMetric(left, "rows-left")

			r.mu.Lock()
			defer r.mu.Unlock()
			var busy time.Duration
			for _, turn := range r.turns {
				busy += turn
			}
			if slices.Sort(r.turns); len(r.turns) > 0 {
				b.ReportMetric(100*busy.Seconds()/elapsed.Seconds(), "%-in-turns")
				b.ReportMetric(float64(r.turns[len(r.turns)/2].Milliseconds()), "turn-p50-ms")
				b.ReportMetric(float64(r.turns[len(r.turns)-1].Milliseconds()), "turn-max-ms")
			}
		})
	}
}
