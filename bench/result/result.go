// Package result is rt-bench's result file: what was measured, and what the run stood on.
package result

import (
	"time"

	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

// Run is one result file. An imported one leaves out what its source does not say.
type Run struct {
	Format  string `json:"format"`
	Version int    `json:"version"`

	Label       string    `json:"label"`   // its name in tables and legends
	Program     string    `json:"program"` // what measured, with its version
	Started     time.Time `json:"started,omitzero"`
	Interrupted bool      `json:"interrupted,omitempty"`
	Failed      bool      `json:"failed,omitempty"` // some measurement of ours did
	// Notes are what a reader of the figures must know, such as a suite that failed.
	Notes []string `json:"notes,omitempty"`

	Machine Machine  `json:"machine"`
	Other   *Machine `json:"other_machine,omitempty"` // the far end, unless it was this machine too
	Setup   Setup    `json:"setup"`
	// Grants are the real-time rights that each process really had, by a name such as "wakeup/cpu1".
	Grants map[string]rt.Grant `json:"grants,omitempty"`
	Break  *Break              `json:"break,omitempty"`

	Measurements []*Measurement `json:"measurements"`
}

// Machine is the hardware and the kernel.
type Machine struct {
	Hostname      string `json:"hostname,omitempty"`
	Kernel        string `json:"kernel,omitempty"`         // uname -r
	KernelVersion string `json:"kernel_version,omitempty"` // uname -v
	Preemption    string `json:"preemption,omitempty"`     // rt, full, lazy, voluntary or none; empty if unknown
	CommandLine   string `json:"command_line,omitempty"`
	Architecture  string `json:"architecture,omitempty"`
	CPU           string `json:"cpu,omitempty"`
	CPUs          int    `json:"cpus,omitempty"`
	Isolated      string `json:"isolated_cpus,omitempty"`
	MemoryBytes   int64  `json:"memory_bytes,omitempty"`
	// Virtualisation is "none" or the hypervisor's name. Emulated means that the CPU itself is software.
	Virtualisation string           `json:"virtualisation,omitempty"`
	Emulated       bool             `json:"emulated,omitempty"`
	Audit          []tuning.Finding `json:"audit,omitempty"`
}

// Setup is how the run was made.
type Setup struct {
	Duration     time.Duration `json:"duration_ns,omitempty"` // of each measurement, over all its rounds
	Rounds       int           `json:"rounds,omitempty"`
	Load         string        `json:"load,omitempty"`
	LoadCommands []string      `json:"load_commands,omitempty"`
	Link         string        `json:"link,omitempty"` // veth, loopback or an interface's name
	Size         int           `json:"size,omitempty"` // of a sample, in bytes
	Wait         string        `json:"wait,omitempty"` // poll, sleep or park
	Port         string        `json:"port,omitempty"` // ingest's, and its stamps
	Filesystem   string        `json:"filesystem,omitempty"`
	Traced       bool          `json:"traced,omitempty"` // kernel tracing was on, and took its share of the time
}

// Break is the first outlier of a run with --break-at.
type Break struct {
	Name    string        `json:"name"` // of the measurement
	Latency time.Duration `json:"latency_ns"`
	Trace   string        `json:"trace,omitempty"` // the name of the file beside the result
}

// Find returns a measurement by its name and peer, or nil.
func (r *Run) Find(name, peer string) *Measurement {
	for _, m := range r.Measurements {
		if m.Name == name && m.Peer == peer {
			return m
		}
	}
	return nil
}
