package perf

import (
	"fmt"
	"io"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

// Result is one measurement.
type Result struct {
	Count     int64
	Lost      int64
	PerSecond float64
	CPU       float64 // this process's use, in percent of one CPU
	Latency   *result.Latency
}

// Print writes the result as one row.
func (r Result) Print(w io.Writer, format render.Format) error {
	var columns []render.Column
	var cells [][]byte
	add := func(name, verb string, value any) {
		columns = append(columns, render.Column{Name: name, Class: render.Number})
		cells = append(cells, fmt.Appendf(nil, verb, value))
	}
	add("count", "%d", r.Count)
	add("lost", "%d", r.Lost)
	add("per_second", "%.1f", r.PerSecond)
	if l := r.Latency; l != nil {
		add("p50_ns", "%d", l.P50)
		add("p99_ns", "%d", l.P99)
		add("p999_ns", "%d", l.P999)
		add("max_ns", "%d", l.Max)
	}
	add("cpu_percent", "%.0f", r.CPU)
	out := render.New(w, format, columns)
	if err := out.Row(cells); err != nil {
		return err
	}
	return out.Close()
}

type meter struct {
	start time.Time
	cpu   time.Duration
}

func startMeter() meter { return meter{time.Now(), worker.CPUTime()} }

func (m meter) result(count, lost int64) Result {
	seconds := time.Since(m.start).Seconds()
	return Result{Count: count, Lost: lost, PerSecond: float64(count) / seconds, CPU: 100 * (worker.CPUTime() - m.cpu).Seconds() / seconds}
}
