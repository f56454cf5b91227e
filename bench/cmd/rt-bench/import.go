package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/bench/compare"
	"github.com/sqlbusrt/sqlbusrt/bench/cyclictest"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
)

func importCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "import FILE", Short: "Make a result of cyclictest's histogram, summary or JSON", Args: cli.Args(1, 1),
		Example: "  rt-bench import cyclictest.log --out rt.json --label rt\n" +
			"  cyclictest -q -m -S -p 90 -h 400 -D 1m | rt-bench import - --out rt.json",
	}
	out := c.Flags().String("out", "", "the result `file` to write, or - for standard output (default: only print the figures)")
	label := c.Flags().String("label", "", "the run's `name` in tables and legends (default: the file's)")
	unitName := c.Flags().String("unit", "", "us, or ns for the text of cyclictest -N (default: what the file shows, or us)")
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, args []string) (err error) {
		var unit time.Duration
		if *unitName != "" {
			if unit, err = cyclictest.ParseUnit(*unitName); err != nil {
				return err
			}
		}
		run, err := importLog(c, args[0], *out, unit)
		if err != nil {
			return err
		}
		run.Label = cmp.Or(*label, run.Label)
		for _, warning := range compare.Warnings(run) {
			fmt.Fprintln(c.ErrOrStderr(), "warning:", warning)
		}
		if *out == "-" {
			return run.Encode(c.OutOrStdout())
		}
		if *out != "" {
			if err := run.Write(*out); err != nil {
				return err
			}
		}
		return compare.Summary(c.OutOrStdout(), *format, run)
	}
	return c
}

func importLog(c *cobra.Command, path, out string, unit time.Duration) (run *result.Run, err error) {
	file, name, label := os.Stdin, "standard input", "cyclictest"
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
		name, label = path, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	}
	if source, err := file.Stat(); err == nil && replacesFile(out, source) {
		return nil, fmt.Errorf("--out %s would replace the log itself", out)
	}
	if run, err = cyclictest.Import(cli.Input(c.Context(), file), unit); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	run.Label = label
	return run, nil
}

func replacesFile(out string, source os.FileInfo) bool {
	target, err := os.Stat(out)
	return err == nil && source.Mode().IsRegular() && os.SameFile(source, target)
}
