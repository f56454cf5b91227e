package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/bench/compare"
	"github.com/sqlbusrt/sqlbusrt/bench/fleet"
	"github.com/sqlbusrt/sqlbusrt/bench/report"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

func fleetCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "fleet HOSTS.toml", Short: "Restart appliances into each kernel, measure them, and write one report", Args: cli.Args(1, 1),
		Long: "Restart appliances into each kernel over SSH, measure them, and write one report.\n" +
			"They end on their default kernel. The least that HOSTS.toml holds is:\n\n  [[host]]\n  ssh = \"root@rig.local\"",
		Example: "  rt-bench fleet hosts.toml --out results",
	}
	out := c.Flags().String("out", "", "a new or empty `folder` for the results (default: fleet-DATE-TIME)")
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		plan, err := fleet.ReadPlan(args[0])
		if err != nil {
			return err
		}
		// A terminal that closes must not strand the machines on another kernel.
		ctx, stop := untilHangUp(c.Context())
		defer stop()
		folder := cmp.Or(*out, time.Now().Format("fleet-20060102-150405"))
		outcome, err := plan.Run(ctx, folder, c.ErrOrStderr())
		if err != nil {
			return err
		}
		notes, verdict := outcome.Failures, ctx.Err()
		if verdict != nil {
			notes = append(notes, "The fleet was interrupted, so results may be missing or cut short.")
		}
		if len(outcome.Failed) > 0 {
			verdict = fmt.Errorf("%d of %d hosts failed: %s", len(outcome.Failed), len(plan.Hosts), strings.Join(outcome.Failed, ", "))
		}
		err = reportFleet(c, folder, outcome, notes, *format)
		for _, failure := range outcome.Failures {
			fmt.Fprintln(c.ErrOrStderr(), render.Printable(failure))
		}
		return cmp.Or(err, verdict)
	}
	return c
}

func reportFleet(c *cobra.Command, folder string, outcome *fleet.Outcome, notes []string, format render.Format) error {
	if len(outcome.Runs) == 0 {
		fmt.Fprintln(c.ErrOrStderr(), "Nothing was measured, so there is no report.")
		return nil
	}
	compare.Distinguish(outcome.Runs, nil)
	page, options := filepath.Join(folder, "report.html"), report.Options{Notes: notes}
	// The files come first: the terminal may be gone.
	err := cmp.Or(report.WriteHTML(page, outcome.Runs, options), report.WriteSVG(folder, outcome.Runs, options))
	if err == nil {
		defer fmt.Fprintln(c.ErrOrStderr(), "The report is", page)
	}
	return errors.Join(err, compare.Print(c.OutOrStdout(), format, outcome.Runs))
}
