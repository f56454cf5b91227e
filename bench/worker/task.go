// Package worker runs each end of a measurement in a process of its own, `rt-bench worker ROLE`, since a Go
// process has one priority. The runner and the worker exchange lines of JSON, over pipes or SSH:
//
//	runner ── Task ──────────── "go" ───────────── end of input ──▶ worker
//	       ◀───────── Ready ────────── Progress… ──────── Outcome ──
//
// The end of its input stops a worker early, so none outlives its runner.
package worker

import (
	"net/netip"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// Task is what a worker is to do. A role reads the fields that concern it.
type Task struct {
	// Name is that of the measurement.
	Name string
	// CPU is the one to run on, with Priority and locked memory. At -1 the scheduling is left alone.
	CPU, Priority int
	MayIdle       bool
	// Duration is how long the active end measures. The passive end runs until it is stopped.
	Duration time.Duration
	// Period is the time between samples, or 0 for back to back.
	Period time.Duration
	Size   int
	Wait   string // one of perf.Waits, or empty
	Load   string
	// Pool, unless 0, has a client go straight to the database, with so many connections.
	Pool int
	// Costs are those that the race's first turn has found, so that every contestant is offered the same.
	Costs []time.Duration

	// Interface is empty on loopback. Self and Other are the two ends' addresses, and Port is the one that the
	// passive end announced.
	Interface   string
	Self, Other netip.Addr
	Port        int
	Domain      int
	// TwoClocks is set when the ends are on two machines.
	TwoClocks bool
	// Dir is an empty scratch folder on the worker's machine, which is removed afterwards.
	Dir string
	// Recorder is the scratch recorder's state folder on the machine under test, and Key its site key.
	Recorder string
	Key      []byte
	// Token is the password of a peer's server.
	Token string

	// Trace is the folder of a kernel trace, which the first time above BreakAt stops.
	Trace   string
	BreakAt time.Duration
}

// Ready says that a worker waits only for the word to begin.
type Ready struct {
	Port int
}

// Progress is how a worker's first recorder stands.
type Progress struct {
	Count int64
	Worst time.Duration
}

// Outcome is a worker's last word. After an error it still has what was measured until then.
type Outcome struct {
	Measurements []*result.Measurement
	// Due counts the samples of an end that leaves their measurement to the other end, and Missed its periods.
	Due, Missed int64
	// CPU is the use of the worker and of the children that it has waited for, in percent of one CPU.
	CPU     float64
	Break   *result.Break
	BrokeAt time.Time
	Site    *Site
	Costs   []time.Duration
	// Grant, unless nil, is the worker's, or that of the program that it ran.
	Grant *rt.Grant
	Error string
}

// Site is how a machine describes itself.
type Site struct {
	Program   string
	Machine   result.Machine
	Interface string
	Addr      netip.Addr
	CPU       int
	// Missing says, for each peer's program that cannot run, why not.
	Missing map[string]string
}

type message struct {
	Ready    *Ready    `json:",omitempty"`
	Progress *Progress `json:",omitempty"`
	Outcome  *Outcome  `json:",omitempty"`
}
