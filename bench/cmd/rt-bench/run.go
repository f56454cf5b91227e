package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/bench/compare"
	"github.com/sqlbusrt/sqlbusrt/bench/host"
	"github.com/sqlbusrt/sqlbusrt/bench/ktrace"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/rig"
	"github.com/sqlbusrt/sqlbusrt/bench/suite"
	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

func runCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "run SUITE[,SUITE...]", Short: "Measure, and save the histograms", Args: cli.Args(1, 1),
		Long: "Measure on a private bus with scratch data, and save the histograms. The suites:\n\n",
		Example: "  rt-bench run all --load all --out rt.json\n  rt-bench run wakeup,ingest --duration 1h --break-at 200us\n" +
			"  rt-bench run roundtrip --peers --interface eth0 --other root@rig2.local",
	}
	for _, s := range suite.All {
		c.Long += fmt.Sprintf("  %-11s %s\n", s.Name, s.Short)
	}
	c.Long += "  all         each of these"
	var f runFlags
	f.register(c)
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		if err := f.check(c, args[0]); err != nil {
			return err
		}
		config, err := flags.Config()
		if err != nil {
			return err
		}
		run := f.describe(config, args[0])
		if err := checkWritable(f.out); err != nil {
			return err
		}
		// A long run outlives the terminal that started it only as far as saving its result.
		ctx, stop := untilHangUp(c.Context())
		defer stop()
		failure, err := f.measure(ctx, config, run)
		if err != nil || f.dryRun {
			return err
		}
		if f.out == "-" {
			return errors.Join(run.Encode(c.OutOrStdout()), failure)
		}
		saved := f.save(run)
		err = compare.Summary(c.OutOrStdout(), *format, run)
		for _, warning := range compare.Warnings(run) {
			fmt.Fprintln(os.Stderr, "note:", warning)
		}
		return errors.Join(saved, err, failure)
	}
	return c
}

// untilHangUp ends with the terminal, except under nohup.
func untilHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "worker ROLE", Short: "Be one end of a measurement, for `run`", Args: cli.Args(1, 1), Hidden: true,
		RunE: func(c *cobra.Command, args []string) error {
			return suite.Work(c.Context(), args[0], os.Stdin, os.Stdout)
		},
	}
}

// describe starts the result, and names its file if the user has not.
func (f *runFlags) describe(config *configs.Config, suites string) *result.Run {
	run := &result.Run{Program: rig.Program(), Started: time.Now(), Notes: f.notes, Machine: host.Describe(service.TuningPlan(config))}
	run.Label = cmp.Or(f.label, host.Label(run.Machine))
	name := regexp.MustCompile(`[^\pL\pN.]+`).ReplaceAllString(suites+"-"+run.Label, "-")
	f.out = cmp.Or(f.out, fmt.Sprintf("%.80s-%s.json", name, run.Started.Format("20060102-150405")))
	return run
}

// checkWritable fails before the run rather than after it.
func checkWritable(path string) error {
	info, err := os.Stat(path)
	switch {
	case path == "-":
		return nil
	case err == nil && info.IsDir():
		return fmt.Errorf("--out %s is a folder", path)
	case err == nil && !info.Mode().IsRegular():
		err = unix.Access(path, unix.W_OK)
	default:
		err = unix.Access(filepath.Dir(path), unix.W_OK)
	}
	if err != nil {
		return fmt.Errorf("--out %s cannot be written: %w", path, err)
	}
	return nil
}

// save falls back on the temporary folder, since the run may have taken days.
func (f *runFlags) save(run *result.Run) error {
	err := run.Write(f.out)
	if err == nil {
		fmt.Fprintln(os.Stderr, "saved", f.out)
	} else if rescue, rescueErr := os.CreateTemp("", "rt-bench-*.json"); rescueErr == nil && errors.Join(run.Encode(rescue), rescue.Close()) == nil {
		err = fmt.Errorf("%w; the result is in %s instead", err, rescue.Name())
	}
	return err
}

// measure fills in the run. Its first error is a failure that still leaves a result, and its second one is not.
func (f *runFlags) measure(ctx context.Context, config *configs.Config, run *result.Run) (failure, err error) {
	rig.ForgetEnvironment()
	r, err := rig.New(ctx, rig.Options{Config: config, Other: f.otherHost(), ScratchIn: f.scratch})
	if err != nil {
		return nil, err
	}
	defer func() { failure = errors.Join(failure, r.Close()) }()
	runner, err := suite.NewRunner(f.Options, r, run)
	if err != nil || f.dryRun {
		return nil, err
	}
	if run.Setup.Filesystem = host.Filesystem(r.Scratch.Path); r.Other != nil {
		run.Other = &r.Other.Machine
	}
	if f.BreakAt > 0 {
		if runner.Trace, err = ktrace.Start(); err != nil {
			run.Notes = append(run.Notes, fmt.Sprintf("--break-at saves no trace here: %v", err))
		} else {
			run.Setup.Traced = true
			defer func() { failure = errors.Join(failure, f.saveTrace(runner.Trace, run), runner.Trace.Close()) }()
		}
	}
	display := announce(run, r.Notice, runner.Left())
	runner.Show = display.show
	failures := runner.Run(ctx)
	switch display.clear(); {
	case failures > 0:
		return fmt.Errorf("%d of the measurements failed; the notes say why", failures), nil
	case run.Interrupted:
		return errors.New("interrupted; what was measured is kept"), nil
	}
	return nil, nil
}

func (f *runFlags) saveTrace(trace *ktrace.Trace, run *result.Run) error {
	if run.Break == nil {
		fmt.Fprintf(os.Stderr, "nothing took longer than %s, so there is no trace\n", result.FormatTime(f.BreakAt))
		return nil
	}
	path := strings.TrimSuffix(f.out, ".json") + ".trace.txt"
	if err := trace.Save(path); err != nil {
		return err
	}
	run.Break.Trace = filepath.Base(path)
	fmt.Fprintf(os.Stderr, "saved %s, which ends where %s took %s\n", path, run.Break.Name, result.FormatTime(run.Break.Latency))
	return nil
}
