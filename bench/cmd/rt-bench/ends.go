package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
)

const (
	defaultDuration = 10 * time.Second
	maxSize         = 31 << 20
)

const waitChoices = "poll (spends a CPU), sleep (in the kernel) or park (in Go's scheduler, as the API does by default)"

// settings are the flags of one end of a test.
type settings struct {
	duration time.Duration
	size     int
	wait     string
	cpu      int
	priority int
	durable  bool
}

// role is one end of a test. A passive one runs until it is interrupted, unless it is given a duration.
type role struct {
	name, short string
	passive     bool
	run         func(context.Context, *perf.Node, *settings) (perf.Result, error)
}

var roles = []role{
	{"ping", "Time round trips to a pong", false, func(ctx context.Context, n *perf.Node, s *settings) (perf.Result, error) {
		return n.Ping(ctx, s.size, s.duration)
	}},
	{"pong", "Answer pings", true, func(ctx context.Context, n *perf.Node, _ *settings) (perf.Result, error) {
		return n.Pong(ctx)
	}},
	{"pub", "Publish as fast as the reader allows", false, func(ctx context.Context, n *perf.Node, s *settings) (perf.Result, error) {
		return n.Publish(ctx, s.size, s.duration, s.durable)
	}},
	{"sub", "Count what is published", true, func(ctx context.Context, n *perf.Node, _ *settings) (perf.Result, error) {
		return n.Subscribe(ctx)
	}},
}

func (r role) command(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: r.name, Short: r.short, Args: cli.Args(0, 0),
		Example: fmt.Sprintf("  rt-bench %s --interface eth0 --duration 5s --wait poll --cpu 1", r.name),
	}
	var s settings
	if r.passive {
		c.Flags().DurationVar(&s.duration, "duration", 0, "how long to run (default: until interrupted)")
	} else {
		c.Flags().DurationVar(&s.duration, "duration", defaultDuration, "how long to measure")
	}
	c.Flags().IntVar(&s.size, "size", 64, "bytes in a sample, as ddsperf counts them; the sending end decides")
	c.Flags().StringVar(&s.wait, "wait", perf.Sleep, "how to wait: "+waitChoices)
	c.Flags().IntVar(&s.cpu, "cpu", -1, "pin the process to this CPU, and lock its memory")
	c.Flags().IntVar(&s.priority, "priority", 0, "run under SCHED_FIFO at this priority")
	if r.name == "pub" {
		c.Flags().BoolVar(&s.durable, "durable", false, "publish losslessly to a recorder, and count until all is on its disk")
	}
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, _ []string) error {
		result, err := r.measure(c.Context(), flags, &s)
		if err != nil {
			return err
		}
		return result.Print(c.OutOrStdout(), *format)
	}
	return c
}

func checkSample(size int, wait string) error {
	switch {
	case size < perf.MinSize || size > maxSize:
		return fmt.Errorf("--size %d: it must be from %d to %d", size, perf.MinSize, maxSize)
	case wait != perf.Poll && wait != perf.Sleep && wait != perf.Park:
		return fmt.Errorf("--wait %q: it must be poll, sleep or park", wait)
	}
	return nil
}

func (s *settings) check(passive bool) error {
	switch {
	case s.priority != 0 && s.cpu < 0:
		return errors.New("--priority needs --cpu, so that the test cannot take every CPU")
	case s.duration < 0 || s.duration == 0 && !passive:
		return fmt.Errorf("--duration %v: it must be positive", s.duration)
	}
	return checkSample(s.size, s.wait)
}

// schedule pins and prioritises the process, as far as the flags ask.
func (s *settings) schedule() error {
	if s.cpu < 0 {
		return nil
	}
	grant, err := rt.Enter(rt.Options{Priority: s.priority, CPUs: []int{s.cpu}})
	if advice := grant.Advice(); err == nil && advice != "" {
		fmt.Fprintln(os.Stderr, advice)
	}
	return err
}

func (r role) measure(ctx context.Context, flags *cli.Flags, s *settings) (perf.Result, error) {
	if err := s.check(r.passive); err != nil {
		return perf.Result{}, err
	}
	if err := s.schedule(); err != nil {
		return perf.Result{}, err
	}
	options := append([]sqlbusrt.ConnectOption{perf.UserData(r.name == "sub")}, perf.Waits[s.wait]...)
	bus, err := flags.Connect(ctx, options...)
	if err != nil {
		return perf.Result{}, err
	}
	defer bus.Close()
	var dataOptions []sqlbusrt.Option
	if s.durable {
		dataOptions = append(dataOptions, sqlbusrt.Lossless())
	}
	node, err := perf.NewNode(ctx, bus, dataOptions...)
	if err != nil {
		return perf.Result{}, err
	}
	if r.passive && s.duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.duration)
		defer cancel()
	}
	return r.run(ctx, node, s)
}
