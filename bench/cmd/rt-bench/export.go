package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/bench/cyclictest"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
)

func exportCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "export FILE", Short: "Write a result's latency as cyclictest's histogram, for its plot scripts", Args: cli.Args(1, 1),
		Example: "  rt-bench export rt.json --name ingest --limit 400 --out output",
	}
	name := c.Flags().String("name", "", "the `measurement` (default: wakeup, or else the first latency)")
	peer := c.Flags().String("peer", "", "the `peer` whose measurement it is (default: ours)")
	out := c.Flags().String("out", "-", "the `file` to write, or - for standard output")
	limit := c.Flags().Int64("limit", 0, "the number of `rows`, as cyclictest's -h (default: up to the maximum, from 400 to 100000)")
	unitName := c.Flags().String("unit", "us", "the time from row to row: us, or ns as with cyclictest -N")
	c.RunE = func(c *cobra.Command, args []string) error {
		unit, err := cyclictest.ParseUnit(*unitName)
		if err != nil {
			return err
		}
		if source, err := os.Stat(args[0]); err == nil && replacesFile(*out, source) {
			return fmt.Errorf("--out %s would replace the result itself", *out)
		}
		run, err := result.Read(args[0])
		if err != nil {
			return err
		}
		m, err := findLatency(run, *name, *peer)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		text, overflows, err := cyclictest.Export(run, m, unit, *limit)
		if err != nil {
			return err
		}
		if *name == "" && m.Name != exportedFirst {
			fmt.Fprintf(c.ErrOrStderr(), "exporting %q, the first latency\n", m.Title())
		}
		if beyond := overflows - m.Overflows; beyond > 0 {
			fmt.Fprintf(c.ErrOrStderr(), "warning: %d of %d samples lie beyond the last row and count as overflows; --limit sets the rows\n", beyond, m.Count)
		}
		if m.Lost > 0 {
			fmt.Fprintf(c.ErrOrStderr(), "warning: %d samples were lost, which this format cannot show\n", m.Lost)
		}
		if *out != "-" {
			return result.WriteFile(*out, text)
		}
		_, err = c.OutOrStdout().Write(text)
		return err
	}
	return c
}

const exportedFirst = "wakeup"

func findLatency(run *result.Run, name, peer string) (*result.Measurement, error) {
	if name == "" && run.Find(exportedFirst, peer) != nil {
		name = exportedFirst
	}
	var others []string
	for _, m := range run.Measurements {
		if m.Peer == peer && (m.Name == name || name == "" && m.Latency != nil) {
			return m, nil
		}
		if m.Latency != nil && m.Kind != result.Thread {
			others = append(others, m.Title())
		}
	}
	if len(others) == 0 {
		return nil, errors.New("it has no latency")
	}
	return nil, fmt.Errorf("--name %q --peer %q is none of its latencies, which are %s", name, peer, strings.Join(others, ", "))
}
