package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/bench/compare"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

func compareCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "compare FILE...", Short: "Set results side by side, with ratios to the first", Args: cli.Args(1, math.MaxInt),
		Example: "  rt-bench compare stock.json rt.json\n" +
			"  rt-bench compare rt.json --fail-above wakeup:max=100us --fail-above p99=500us\n" +
			"  rt-bench compare before.json after.json --fail-above ingest:p99=1.2x",
	}
	limits := c.Flags().StringArray("fail-above", nil,
		"fail if a latency breaks this `rule`: [NAME:][FIGURE=]LIMIT, with a time for every file or a ratio to the first; repeatable")
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, paths []string) (err error) {
		rules := make([]compare.Rule, len(*limits))
		for i, text := range *limits {
			if rules[i], err = compare.ParseRule(text); err != nil {
				return fmt.Errorf("--fail-above %q: %w", text, err)
			}
		}
		runs, err := compare.Read(paths)
		if err != nil {
			return err
		}
		if *format != render.Table {
			fmt.Fprint(c.ErrOrStderr(), compare.Context(runs))
		}
		err = compare.Print(c.OutOrStdout(), *format, runs)
		if breaches := compare.Breaches(runs, rules); len(breaches) > 0 {
			return fmt.Errorf("--fail-above is not met:\n  %s", strings.Join(breaches, "\n  "))
		}
		if err == nil && len(rules) > 0 {
			fmt.Fprintln(c.ErrOrStderr(), "--fail-above is met")
		}
		return err
	}
	return c
}
