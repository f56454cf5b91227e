// Package rt puts a whole Go process under real-time scheduling, and gives it clocks to match.
//
// The usual recipe, one locked thread under SCHED_FIFO, does not work in Go: the runtime preempts that thread's
// goroutine, which then waits for a normal-priority thread to hand it back. So [Enter] gives every thread the
// same policy, priority and CPUs, and work of another priority belongs in another process. Nothing then preempts
// a busy goroutine in good time, so each must do only bounded work between calls that block or [Yield].
//
// Importing the package changes nothing.
package rt

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Options says what to ask the kernel for.
type Options struct {
	// Priority is the SCHED_FIFO priority, from 1 to 99, or 0 for normal scheduling.
	Priority int
	// CPUs are those to run on. Empty means DefaultCPUs.
	CPUs []int
	// MayIdle lets the CPUs into their slow idle states, which saves power and costs wake-up time.
	MayIdle bool
	// Required turns anything missing into an error.
	Required bool
}

// Grant is what the process really got, as read back from the kernel.
type Grant struct {
	// Policy is "fifo" or "normal".
	Policy       string    `json:"policy"`
	Priority     int       `json:"priority"`
	CPUs         []int     `json:"cpus"`
	MemoryLocked bool      `json:"memory_locked"`
	LatencyHeld  bool      `json:"latency_held"`
	Missing      []Missing `json:"missing,omitempty"`
}

// Missing is something that was asked for and not granted.
type Missing struct {
	What   string `json:"what"`
	Remedy string `json:"remedy"`
}

// Advice says what is missing and how to grant it, one line each. It is empty when nothing is.
func (g Grant) Advice() string {
	lines := make([]string, len(g.Missing))
	for i, m := range g.Missing {
		lines[i] = "missing " + m.What + ": " + m.Remedy
	}
	return strings.Join(lines, "\n")
}

func (g *Grant) miss(what string, cause error, remedy string) {
	if cause != nil {
		what = fmt.Sprintf("%s (%v)", what, cause)
	}
	g.Missing = append(g.Missing, Missing{what, remedy})
}

// entering serialises Enter, whose effects are the whole process's.
var entering sync.Mutex

// Enter sets GOMAXPROCS to 1, locks and prefaults memory, keeps the CPUs out of slow idle states, and gives
// every thread the priority and CPUs in o. Call it once the buffers of the time-critical path are allocated.
// Call [CollectOnlyAbove] before it, or the collector soon returns the prefaulted spare heap to the kernel.
//
// It prints nothing. What the process may not have is listed in the Grant, and is an error only if o.Required;
// what it did get stays in force either way. Child processes inherit the priority and CPUs.
func Enter(o Options) (Grant, error) {
	if o.Priority < 0 || o.Priority > maxPriority {
		return Grant{}, fmt.Errorf("real-time priority %d is not from 0 to %d", o.Priority, maxPriority)
	}
	cpus := slices.Compact(slices.Sorted(slices.Values(o.CPUs)))
	if len(cpus) == 0 {
		cpus = DefaultCPUs()
	}
	if err := checkCPUs(cpus); err != nil {
		return Grant{}, err
	}
	entering.Lock()
	defer entering.Unlock()

	var g Grant
	runtime.GOMAXPROCS(1)
	// Prefaulting is bulk work, so it comes before the priority that would let it starve others.
	g.lockMemory()
	prefaultProcess()
	if !o.MayIdle {
		g.holdLatency()
	}
	if err := g.schedule(o.Priority, cpus); err != nil {
		return g, fmt.Errorf("set the scheduling of every thread: %w", err)
	}
	if o.Required && len(g.Missing) > 0 {
		return g, errors.New("real time is required, but was not granted in full:\n" + g.Advice())
	}
	return g, nil
}
