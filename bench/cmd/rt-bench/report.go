package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/bench/compare"
	"github.com/sqlbusrt/sqlbusrt/bench/report"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
)

func reportCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "report FILE...", Short: "Draw results side by side, as one HTML page or as SVG", Args: cli.Args(1, math.MaxInt),
		Example: "  rt-bench report rt.json stock.json --out report.html --svg figures",
	}
	var options report.Options
	out := c.Flags().String("out", "report.html", "the page; a name that ends in .svg gets the overview figure alone")
	folder := c.Flags().String("svg", "", "also write each figure into this folder")
	c.Flags().StringVar(&options.Title, "title", "", "the heading (default: the runs' labels)")
	c.RunE = func(c *cobra.Command, paths []string) error {
		write := report.WriteHTML
		switch strings.ToLower(filepath.Ext(*out)) {
		case ".html", ".htm":
		case ".svg":
			write = report.WriteOverview
		default: // which keeps "--out *.json" from overwriting a result
			return fmt.Errorf("--out %q: it must end in .html or .svg", *out)
		}
		runs, err := compare.Read(paths)
		if err != nil {
			return err
		}
		if err := write(*out, runs, options); err != nil {
			return err
		}
		fmt.Fprintln(c.ErrOrStderr(), "wrote", *out)
		if *folder == "" {
			return nil
		}
		if err := report.WriteSVG(*folder, runs, options); err != nil {
			return err
		}
		fmt.Fprintln(c.ErrOrStderr(), "wrote the figures into", *folder)
		return nil
	}
	return c
}
