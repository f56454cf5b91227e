package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/bench/load"
	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/bench/remote"
	"github.com/sqlbusrt/sqlbusrt/bench/rig"
	"github.com/sqlbusrt/sqlbusrt/bench/suite"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

const (
	longestRun  = 30 * 24 * time.Hour
	lowestRate  = 0.1
	highestRate = 100000
)

// runFlags are the flags of `run`.
type runFlags struct {
	suite.Options
	out, label, scratch string
	notes               []string
	other, sshConfig    string
	cpus                string
	priority            int
	dryRun              bool
}

func (f *runFlags) register(c *cobra.Command) {
	c.Flags().BoolVar(&f.dryRun, "dry-run", false, "only check that the run could start")
	set := c.Flags()
	set.StringVar(&f.out, "out", "", "the result `file`, or - for standard output (default SUITE-LABEL-TIME.json)")
	set.DurationVar(&f.Duration, "duration", defaultDuration, "how long each figure is measured")
	set.StringVar(&f.Load, "load", "none", "what runs meanwhile: "+strings.Join(load.Names, ", "))
	set.BoolVar(&f.Peers, "peers", false, "take turns with cyclictest, Cyclone DDS, bare sockets, LOAD DATA and JetStream")
	set.DurationVar(&f.BreakAt, "break-at", 0, "save a kernel trace of the first latency above this")
	set.StringVar(&f.label, "label", "", "the run's `name` in tables and plots (default rt, stock or full)")
	set.StringArrayVar(&f.notes, "note", nil, "`text` to show wherever the figures are")
	set.Float64Var(&f.Rate, "rate", 0, "samples a second (default 1000; query 100, pipeline 40)")
	set.BoolVar(&f.BackToBack, "back-to-back", false, "roundtrip and query send whenever the last answer has come")
	set.IntVar(&f.Size, "size", 64, "bytes in a sample")
	set.StringVar(&f.Wait, "wait", perf.Sleep, "how roundtrip waits: "+waitChoices)
	set.IntVar(&f.priority, "priority", 0, "the measuring ends' SCHED_FIFO priority, or 0 for none (default: each suite's own)")
	set.BoolVar(&f.MayIdle, "let-idle", false, "let the CPUs into slow idle states, in the suites without a recorder")
	set.StringVar(&f.cpus, "cpus", "", "the CPUs of wakeup, as a `list` such as 2-3 (default all)")
	set.StringVar(&f.other, "other", "", "put the other end on this machine, `[user@]host`, reached by SSH; needs --interface")
	set.StringVar(&f.sshConfig, "ssh-config", "", "ssh's configuration `file`, for --other")
	set.StringVar(&f.scratch, "scratch", "", "a `folder` on the disk to measure (default ~/.cache)")
}

// check completes the options.
func (f *runFlags) check(c *cobra.Command, suites string) (err error) {
	given := c.Flags().Changed
	if given("priority") {
		f.Priority = &f.priority
	}
	if f.Suites, err = suite.Select(suites); err != nil {
		return err
	}
	switch {
	case f.Duration <= 0 || f.Duration > longestRun:
		return fmt.Errorf("--duration %v: it must be positive, and at most 30 days", f.Duration)
	case given("rate") && !(f.Rate >= lowestRate && f.Rate <= highestRate):
		return fmt.Errorf("--rate %v: it must be from %v to %v; see also --back-to-back", f.Rate, lowestRate, highestRate)
	case given("break-at") && f.BreakAt <= 0:
		return fmt.Errorf("--break-at %v: it must be positive", f.BreakAt)
	case f.BreakAt > 0 && f.out == "-":
		return errors.New("--break-at saves its trace beside the result, so it needs --out FILE")
	case f.priority < 0 || f.priority > 99:
		return fmt.Errorf("--priority %d: it must be from 0 to 99", f.priority)
	case f.other == "" && (given("interface") || given("ssh-config")):
		return errors.New("--interface and --ssh-config need --other: on one machine a run makes a link of its own")
	case given("domain"):
		return errors.New("--domain does not apply: a run takes a free domain, so that no recorder of yours hears it")
	}
	return errors.Join(checkSample(f.Size, f.Wait), f.chooseCPUs(), load.Check(f.Load))
}

func (f *runFlags) chooseCPUs() (err error) {
	usable := rig.CPUs()
	if f.CPUs, err = rt.ParseCPUs(f.cpus); len(f.CPUs) == 0 {
		f.CPUs = usable
	}
	for _, cpu := range f.CPUs {
		if !slices.Contains(usable, cpu) {
			return fmt.Errorf("--cpus: CPU %d is not among those that can be used here, %v", cpu, usable)
		}
	}
	return err
}

func (f *runFlags) otherHost() *remote.Host {
	if f.other == "" {
		return nil
	}
	host := &remote.Host{Destination: f.other}
	if f.sshConfig != "" {
		host.Options = []string{"-F", f.sshConfig}
	}
	return host
}
