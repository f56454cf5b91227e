package bench

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// Each figure is the median of this many runs, in which the contestants take turns.
const (
	rounds   = 5
	duration = 3 * time.Second

	// Streams run at normal priority: under SCHED_FIFO on one CPU, ddsperf's writer starves its own other threads.
	fifo, normal = "50", "0"
)

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// race runs the contestants in turns, and reports the median of each figure that they note.
func race(b *testing.B, contestants ...func(note func(unit string, value float64))) {
	figures := map[string][]float64{}
	for range rounds {
		for _, run := range contestants {
			run(func(unit string, value float64) { figures[unit] = append(figures[unit], value) })
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range figures {
		b.ReportMetric(median(values), unit)
	}
}

// Both products get a CPU for each end, and the same priority.
func pinnedCyclone(rig *rigtest.Rig, cpu, priority string, args ...string) *rigtest.Process {
	policy := map[string]string{fifo: "--fifo", normal: "--other"}[priority]
	return rig.Start("taskset", append([]string{"-c", cpu, "chrt", policy, priority, "ddsperf"}, args...)...)
}

func pinned(rig *rigtest.Rig, cpu, priority string, args ...string) *rigtest.Process {
	return rtBench(rig, append(args, "--cpu", cpu, "--priority", priority)...)
}

// keepAwake keeps the CPUs out of idle states until the file is closed, as rt-bench --cpu does for itself.
func keepAwake(rig *rigtest.Rig) *os.File {
	latency, err := os.OpenFile("/dev/cpu_dma_latency", os.O_WRONLY, 0)
	rig.Must(err)
	_, err = latency.Write(make([]byte, 4))
	rig.Must(err)
	return latency
}

var cycloneDuration = fmt.Sprint("-D", duration.Seconds()+1)

func BenchmarkRoundTrip(b *testing.B) {
	near, far := rigtest.Pair(b)
	ours := func(wait string) func(func(string, float64)) {
		return func(note func(string, float64)) {
			pong := pinned(far, "0", fifo, "pong", "--wait", wait, "--duration", (duration + time.Second).String())
			m := resultOf(near, pinned(near, "1", fifo, "ping", "--wait", wait, "--duration", duration.String()))
			pong.Output()
			note(wait+"-p50-µs", m.P50/1000)
			note(wait+"-p99-µs", m.P99/1000)
			note(wait+"-cpu-%", m.CPU)
		}
	}
	cyclone := func(name string, awake bool) func(func(string, float64)) {
		return func(note func(string, float64)) {
			if awake {
				defer keepAwake(near).Close()
			}
			pong := pinnedCyclone(far, "0", fifo, cycloneDuration, "pong")
			output := pinnedCyclone(near, "1", fifo, cycloneDuration, "ping", "size", "64").Output()
			pong.Output()
			// ddsperf prints half of the round trip, once a second.
			note(name+"-p50-µs", 2*median(numbers(output, `50% ([\d.]+)us`)))
			note(name+"-p99-µs", 2*median(numbers(output, `99% ([\d.]+)us`)))
		}
	}
	race(b, ours("poll"), ours("sleep"), cyclone("cyclone", false), cyclone("cyclone-awake", true))
}

func BenchmarkThroughput(b *testing.B) {
	for _, size := range []string{"64", "1024", "65536"} {
		b.Run(size, func(b *testing.B) {
			near, far := rigtest.Pair(b)
			defer keepAwake(near).Close()
			race(b, func(note func(string, float64)) {
				sub := pinned(far, "0", normal, "sub")
				sent := resultOf(near, pinned(near, "1", normal, "pub", "--size", size, "--duration", duration.String()))
				got := resultOf(far, stopped(sub))
				if got.Lost != 0 {
					b.Fatalf("sent %+v, got %+v", sent, got)
				}
				note("ours/s", got.PerSecond)
			}, func(note func(string, float64)) {
				sub := pinnedCyclone(far, "0", normal, cycloneDuration, "sub")
				pinnedCyclone(near, "1", normal, cycloneDuration, "pub", "size", size).Output()
				note("cyclone/s", 1000*median(numbers(sub.Output(), `rate ([\d.]+) kS/s`)))
			})
		})
	}
}

// BenchmarkDurable counts samples until Flush confirms them, while insert works through what it can.
func BenchmarkDurable(b *testing.B) {
	race(b, func(note func(string, float64)) {
		recorder, sensor := rigtest.Pair(b)
		up := recorder.Up("")
		note("durable/s", resultOf(sensor, pinned(sensor, "0", normal, "pub", "--durable", "--duration", duration.String())).PerSecond)
		up.Signal(os.Kill)
		_ = up.Wait() // it was killed, to spare the wait for insert
		recorder.Must(os.RemoveAll(recorder.Dir))
	})
}

// BenchmarkRows sets the whole way from Write to a visible row beside the server's load of the same rows.
func BenchmarkRows(b *testing.B) {
	const count = 2000000
	recorder, sensor := rigtest.Pair(b)
	recorder.Up("")
	bus, ctx, value := sensor.Connect(), b.Context(), perf.KeyedSeq{Baggage: make([]byte, 64-perf.MinSize)}
	db, err := store.Open(ctx, store.Target{Dir: state.Dir(recorder.Dir)})
	recorder.Must(err)
	defer db.Close()
	codec := cdr.MustCodec[perf.KeyedSeq]()
	layout, err := cdr.Flatten(codec.Type())
	recorder.Must(err)
	var rows iter.Seq[*store.Sample] = func(yield func(*store.Sample) bool) {
		for s := new(store.Sample); s.Seq < count; {
			s.Seq, s.TimeNs, s.RxNs, value.Seq = s.Seq+1, time.Now().UnixNano(), time.Now().UnixNano(), uint32(s.Seq)
			if s.Payload, err = codec.Append(s.Payload[:0], &value); err != nil || !yield(s) {
				return
			}
		}
	}
	tables := 0
	newTopic := func() string { tables++; return "rows" + strconv.Itoa(tables) }
	finish := func(topic string) {
		sensor.Expect("SELECT count(*) FROM "+topic, strconv.Itoa(count))
		recorder.Run("sqlbus", "sql", "TRUNCATE "+topic)
	}
	race(b, func(note func(string, float64)) {
		topic := newTopic()
		w, err := sqlbusrt.NewWriter[perf.KeyedSeq](bus, topic, sqlbusrt.Lossless())
		started := time.Now()
		for value.Seq = 0; value.Seq < count && err == nil; value.Seq++ {
			err = w.Write(value)
		}
		sensor.Must(err)
		sensor.Must(w.FlushVisible(ctx))
		note("ours-rows/s", count/time.Since(started).Seconds())
		finish(topic)
	}, func(note func(string, float64)) {
		topic := newTopic()
		table, err := db.Table(ctx, topic, layout)
		recorder.Must(err)
		took, err := db.BareLoad(ctx, table, rows)
		recorder.Must(err)
		note("bare-rows/s", count/took.Seconds())
		finish(topic)
	})
}
