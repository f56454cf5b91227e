package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

var doctorSheet = sheet{names: []string{"check", "state", "found", "wanted", "remedy"}, widths: []int{19, 5, 33, 24, 11}}

func doctorCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "doctor", Short: "Audit this machine for real time; fail if something is to fix", Args: cli.Args(0, 0),
		Long: "Audit this machine for real time: the value found, the value wanted and the remedy.\n\n" +
			"It changes nothing and needs no privilege. It fails if any check's state is \"fix\".",
		Example: "  sqlbus doctor --interface eth0\n  sqlbus doctor --format jsonl",
	}
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, _ []string) error {
		plan, err := tuningPlan(flags)
		if err != nil {
			return err
		}
		findings, toFix := tuning.Host().Audit(plan), 0
		out := doctorSheet
		for _, f := range findings {
			out.rows = append(out.rows, []string{f.Check, string(f.State), f.Found, f.Wanted, f.Remedy})
			if f.State == tuning.Fix {
				toFix++
			}
		}
		if err := out.print(c.OutOrStdout(), *format); err != nil || toFix == 0 {
			return err
		}
		return fmt.Errorf("%d of %d checks found something to fix", toFix, len(findings))
	}
	return c
}

func tuningPlan(flags *cli.Flags) (tuning.Plan, error) {
	c, err := flags.Config()
	if err != nil {
		return tuning.Plan{}, err
	}
	return service.TuningPlan(c), nil
}
