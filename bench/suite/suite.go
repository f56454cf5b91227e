// Package suite says what each of rt-bench's suites measures, and runs them.
//
// A suite is one or more races. In a race our ends and each peer's take turns, round after round, at the same job
// and with the same CPUs, priority and load.
package suite

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/peers"
	"github.com/sqlbusrt/sqlbusrt/bench/rig"
)

// SCHED_FIFO priorities. The timer has the one that is usual for cyclictest. A sensor stays below ingest and the
// NIC's threads, and one that polls also below threads that nobody has tuned. A stream has none, because under
// SCHED_FIFO on one CPU ddsperf's writer starves its own other threads.
const (
	timerPriority     = 90
	sensorPriority    = 75
	pollingPriority   = 40
	collectorPriority = 30
	streamPriority    = 0
)

// place is a site and a CPU.
type place int

const (
	near      place = iota // on ingest's CPU
	nearSpare              // on another one of the machine under test
	nearAny                // not pinned
	far                    // at the other end
	everyCPU               // one worker on each
)

// end is a worker. A passive one starts first, and is stopped once the active ones have finished.
type end struct {
	role    string
	at      place
	passive bool
}

type contestant struct {
	peer     string        // empty for ours
	program  string        // that the peer needs
	largest  int           // sample that it takes, or 0
	slowest  time.Duration // period that it takes, or 0
	recorder bool
	settings rig.Settings // of the recorder
	pool     int          // see worker.Task
	ends     []end
}

type race struct {
	name     string
	rate     float64 // samples a second; 0 for as many as go
	priority int
	// A race whose next sample waits for the last one's answer can also run back to back.
	answered    bool
	choosesWait bool
	wait        string
	// fixedRate keeps --rate from a race whose steps take long.
	fixedRate bool
	round     time.Duration // the least length of one, if not shortestRound
	// A bulk race fills a disk quickly, so its length has a limit.
	bulk        bool
	contestants []contestant
}

const longestBulk = 30 * time.Second

// Suite is what a user can ask for by name.
type Suite struct {
	Name, Short string
	races       []race
}

func pair(active, passive string) []end { return []end{{passive, far, true}, {active, near, false}} }

// The stream flows towards the machine under test.
func stream(active, passive string) []end { return []end{{passive, near, true}, {active, far, false}} }

func recorded(sensor string) contestant {
	return contestant{recorder: true, ends: []end{{sensor, far, false}}}
}

func collected(sensor, collector string) []contestant {
	return []contestant{{recorder: true, ends: []end{{collector, nearSpare, true}, {sensor, far, false}}}}
}

// All lists the suites in the order of a sample's way.
var All = append([]Suite{
	{"wakeup", "how late a timer wakes a task, on each CPU", []race{{
		name: "wakeup", rate: 1000, priority: timerPriority, contestants: []contestant{
			{ends: []end{{"timer", everyCPU, false}}},
			{peer: "cyclictest", program: "cyclictest", ends: []end{{"cyclictest", everyCPU, false}}},
		},
	}}},
	{"ingest", "from a sample's intended send time to the ingest service", []race{{
		name: "ingest", rate: 1000, priority: sensorPriority, contestants: collected("sensor", "ingest-collector"),
	}}},
	{"roundtrip", "to an echo and back", []race{{
		name: "roundtrip", rate: 1000, priority: sensorPriority, answered: true, choosesWait: true, contestants: []contestant{
			{ends: pair("ping", "echo")},
			{peer: "cyclone", program: "ddsperf", slowest: peers.LongestPingPeriod, ends: pair("cyclone-ping", "cyclone-echo")},
			{peer: "sockets", largest: peers.LargestDatagram, ends: pair("socket-ping", "socket-echo")},
		},
	}}},
	{"throughput", "samples a second from one writer to one reader", []race{{
		name: "throughput", priority: streamPriority, contestants: []contestant{
			{ends: stream("writer", "reader")},
			{peer: "cyclone", program: "ddsperf", ends: stream("cyclone-writer", "cyclone-reader")},
			{peer: "sockets", ends: stream("socket-writer", "socket-reader")},
		},
	}}},
	{"insert", "from a sample to durable and to a visible row, and the highest rate of each", []race{
		{name: "insert", rate: 1000, priority: sensorPriority, contestants: []contestant{recorded("flusher")}},
		{name: "insert/durable-rate", priority: streamPriority, bulk: true, contestants: []contestant{
			recorded("durable-writer"),
			{
				peer: "jetstream", program: "nats-server", largest: peers.LargestMessage,
				ends: []end{{"jetstream-server", nearAny, true}, {"jetstream-writer", far, false}},
			},
		}},
		{name: "insert/row-rate", priority: streamPriority, bulk: true, contestants: []contestant{
			recorded("row-writer"),
			{peer: "load-data", recorder: true, ends: []end{{"row-loader", nearAny, false}}},
		}},
	}},
	{"query", "a one-off SQL query over the bus, for one row", []race{{
		name: "query", rate: 100, priority: sensorPriority, answered: true, contestants: []contestant{
			recorded("asker"), pooled("direct", "asker", 1), {peer: "roundtrip", ends: stream("ping", "echo")},
		},
	}}},
	{"pipeline", "one sample's time from the sensor to a SQL answer, by stage", []race{{
		name: "pipeline", rate: 40, priority: sensorPriority, contestants: collected("client", "pipeline-collector"),
	}}},
}, querySuites...)

// Select returns the suites in a list with commas, each once and in the order of All.
func Select(list string) (chosen []Suite, err error) {
	known := []string{"all"}
	for _, s := range All {
		known = append(known, s.Name)
	}
	names := strings.Split(strings.ReplaceAll(list, " ", ""), ",")
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no suite %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(All), func(s Suite) bool {
		return !slices.Contains(names, "all") && !slices.Contains(names, s.Name)
	}), nil
}
