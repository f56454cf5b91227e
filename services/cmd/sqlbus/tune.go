package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

func tuneCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "tune", Short: "Tune this machine for real time until the next boot, or undo that", Args: cli.Args(0, 0),
		Long: "Set what `sqlbus doctor` wants and can be changed at run time. It needs root, and lasts until the next boot.\n\n" +
			"It lists what it changed and what it could not. What the hardware lacks, or only a reboot can set, is no failure.\n" +
			"Turning a NIC's coalescing or energy saving off can take its link down for a few seconds.",
		Example: "  sqlbus tune --interface eth0 --dry-run\n  sudo sqlbus tune --interface eth0 --dir ~/.local/state/sqlbus\n  sudo sqlbus tune --undo",
	}
	format := cli.FormatFlag(c)
	dryRun := c.Flags().Bool("dry-run", false, "list the changes without making them")
	undo := c.Flags().Bool("undo", false, "put back the values from before the first tuning since the boot")
	c.RunE = func(c *cobra.Command, _ []string) error {
		if *undo { // It reads no configuration, so that a broken one cannot be in its way.
			changes, err := tuning.Host().Undo(*dryRun)
			return printChanges(c, *format, changes, err)
		}
		plan, err := tuningPlan(flags)
		if err != nil {
			return err
		}
		changes, err := tuning.Host().Tune(plan, *dryRun)
		return printChanges(c, *format, changes, err)
	}
	return c
}

// printChanges also lists what was changed before an error.
func printChanges(c *cobra.Command, format render.Format, changes []tuning.Change, err error) error {
	if len(changes) == 0 && err != nil {
		return err
	}
	if len(changes) == 0 && format == render.Table {
		c.PrintErrln("nothing to change")
		return nil
	}
	out := sheet{names: []string{"check", "result", "from", "to", "why"}, widths: []int{19, 12, 30, 24, 7}}
	var failed []string
	for _, change := range changes {
		out.rows = append(out.rows, []string{change.Check, string(change.Result), change.From, change.To, change.Why})
		if change.Result == tuning.Failed {
			failed = append(failed, change.Check)
		}
	}
	if len(failed) > 0 {
		err = errors.Join(err, fmt.Errorf("could not set %s", strings.Join(failed, ", ")))
	}
	return errors.Join(err, out.print(c.OutOrStdout(), format))
}
