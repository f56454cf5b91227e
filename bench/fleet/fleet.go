// Package fleet measures appliances under each of their kernels, over SSH.
//
// Every host is checked before any is restarted. Each then goes its own way: for each kernel, boot it once, wait
// until it has settled, run the suites and save the result; at last, return to the default kernel.
package fleet

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

// For the estimate: a restart, and what a suite takes beyond its measuring.
const usualBoot, usualSetup = time.Minute, 7 * time.Second

// Outcome is what a fleet brought back.
type Outcome struct {
	Runs     []*result.Run // by host and then by kernel, in the order of the plan
	Failures []string      // each starts with its host's name
	Failed   []string      // those names
}

type fleet struct {
	plan   *Plan
	folder string

	mu       sync.Mutex
	progress io.Writer
}

func (f *fleet) print(line string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fmt.Fprintln(f.progress, time.Now().Format(time.TimeOnly), render.Printable(line))
}

// Run carries out the plan, and saves the results in a folder that must be new or empty. When ctx ends, it keeps
// what has been measured and still brings the machines back. A host's failure is part of the outcome, not an error.
func (p *Plan) Run(ctx context.Context, folder string, progress io.Writer) (*Outcome, error) {
	if err := claim(folder); err != nil {
		return nil, err
	}
	f := &fleet{plan: p, folder: folder, progress: progress}
	f.print(fmt.Sprintf("Measuring %s under %s. This takes about %v if a restart takes a minute. Results go to %s.",
		strings.Join(p.Suites, ", "), strings.Join(p.Kernels, " and "), (time.Duration(len(p.Kernels)) * (p.measuring + usualBoot)).Round(time.Second), folder))
	defer context.AfterFunc(ctx, func() {
		f.print("Interrupted. Keeping what was measured, and returning the machines to their default kernel; Ctrl-C again leaves them as they are.")
	})()

	var machines []*machine
	for i := range p.Hosts {
		machines = append(machines, &machine{Host: &p.Hosts[i], fleet: f, runs: map[string]*result.Run{}})
	}
	eachSound(machines, func(m *machine) {
		if err := m.check(ctx); err != nil && ctx.Err() == nil {
			m.fail("left alone", err)
		}
	})
	if ctx.Err() == nil {
		dropTwins(machines)
		eachSound(machines, func(m *machine) { m.visit(ctx) })
	}
	return p.collect(machines), nil
}

// claim finds out before the first restart whether the results can be kept.
func claim(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	if entries, err := os.ReadDir(folder); err != nil {
		return err
	} else if len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and earlier results are never replaced; name a new folder", folder)
	}
	probe, err := os.MkdirTemp(folder, "")
	if err != nil {
		return err
	}
	return os.Remove(probe)
}

// eachSound works on all the machines that have not failed, at once.
func eachSound(machines []*machine, work func(*machine)) {
	var all sync.WaitGroup
	for _, m := range machines {
		if len(m.failures) == 0 {
			all.Go(func() { work(m) })
		}
	}
	all.Wait()
}

// dropTwins keeps two names for one machine from restarting it under each other.
func dropTwins(machines []*machine) {
	for i, m := range machines {
		j := slices.IndexFunc(machines[:i], func(o *machine) bool { return len(o.failures) == 0 && o.first.bootID == m.first.bootID })
		if j >= 0 && len(m.failures) == 0 {
			m.fail("skipped", fmt.Errorf("it is the same machine as %s", machines[j].Name))
		}
	}
}

func (p *Plan) collect(machines []*machine) *Outcome {
	o := new(Outcome)
	for _, m := range machines {
		for _, kernel := range p.Kernels {
			if run := m.runs[kernel]; run != nil {
				o.Runs = append(o.Runs, run)
			}
		}
		if o.Failures = append(o.Failures, m.failures...); len(m.failures) > 0 {
			o.Failed = append(o.Failed, m.Name)
		}
	}
	return o
}
