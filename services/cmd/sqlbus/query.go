package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

func queryCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "query SQL [PARAMETER...]", Short: "Ask one SELECT over the bus", Args: cli.Args(1, 1000),
		Example: "  sqlbus query 'SELECT count(*), avg(value) FROM machine'\n" +
			"  sqlbus query --format csv 'SELECT * FROM temperature WHERE probe = ?' 1",
	}
	node := c.Flags().String("node", "", "the `name` of the recorder to ask, when there are several")
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		bus, err := flags.Connect(c.Context(), sqlbusrt.Node(*node))
		if err != nil {
			return err
		}
		defer bus.Close()
		var parameters []any
		for _, arg := range args[1:] {
			parameters = append(parameters, arg)
		}
		return printAnswer(c.Context(), bus, args[0], parameters, c.OutOrStdout(), *format)
	}
	return c
}

func printAnswer(ctx context.Context, bus *sqlbusrt.Bus, sql string, parameters []any, w io.Writer, format render.Format) error {
	rows, err := bus.Query(ctx, sql, parameters...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var columns []render.Column
	for _, column := range rows.Columns() {
		columns = append(columns, databaseColumn(column.Name, column.Type))
	}
	out := render.New(w, format, columns)
	for rows.Next() {
		if err := out.Row(rows.Values()); err != nil {
			return err
		}
	}
	return errors.Join(rows.Err(), out.Close())
}

func databaseColumn(name, columnType string) render.Column {
	column := render.Column{Name: name, Class: render.Text}
	switch sqlwire.FamilyOf(columnType) {
	case sqlwire.Integer, sqlwire.Float, sqlwire.Decimal:
		column.Class = render.Number
	case sqlwire.JSON:
		column.Class = render.JSON
	case sqlwire.Binary:
		column.Class = render.Binary
	}
	return column
}
