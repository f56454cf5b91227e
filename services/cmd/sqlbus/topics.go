package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/render"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

type topicRow struct {
	types, tables    []string
	writers, readers int
}

type topicRows map[string]*topicRow

func (t topicRows) of(topic string) *topicRow {
	if t[topic] == nil {
		t[topic] = &topicRow{}
	}
	return t[topic]
}

func topicsCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "topics", Short: "List what is on the bus, and the tables of what was recorded", Args: cli.Args(0, 0),
		Example: "  sqlbus topics --interface eth0",
	}
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, _ []string) error {
		config, err := flags.Config()
		if err != nil {
			return err
		}
		rows := topicRows{}
		recorded, err := rows.addLive(c.Context(), config)
		if err != nil {
			return err
		}
		if recorded {
			if err := rows.addTables(c.Context(), flags); err != nil {
				c.PrintErrln("tables are not shown:", render.Printable(err.Error()))
			}
		} else {
			c.PrintErrln("tables are not shown: no recorder on this bus has this site's key")
		}
		out := newListing(c.OutOrStdout(), *format, "topic", "type", "#writers", "#readers", "table")
		for _, topic := range slices.Sorted(maps.Keys(rows)) {
			r := rows[topic]
			slices.Sort(r.types)
			out.row(topic, strings.Join(slices.Compact(r.types), " "), r.writers, r.readers, strings.Join(r.tables, " "))
		}
		return out.close()
	}
	return c
}

// addLive also reports whether the bus has a recorder of this site.
func (t topicRows) addLive(ctx context.Context, config *configs.Config) (recorded bool, err error) {
	b, err := bus.Join(ctx, config, bus.Options{})
	if err != nil {
		return false, err
	}
	defer b.Close()
	if err := b.Settle(ctx); err != nil {
		return false, err
	}
	b.Do(func(p *rtps.Participant) {
		for remote := range p.Remotes() {
			switch {
			case sqlwire.IsOwnTopic(remote.Topic):
				recorded = recorded || remote.Topic == (sqlwire.Channel{Open: b.Key == nil}).Requests().Topic &&
					!remote.Writer && (b.Key == nil || remote.Site == b.Key.Site())
			case remote.Traits.Has(wire.Recorder) || !remote.GUID.Entity.User():
			case remote.Writer:
				row := t.of(remote.Topic)
				row.writers, row.types = row.writers+1, append(row.types, remote.TypeName)
			default:
				t.of(remote.Topic).readers++
			}
		}
	})
	return recorded, nil
}

func (t topicRows) addTables(ctx context.Context, flags *cli.Flags) error {
	b, err := flags.Connect(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	rows, err := b.Query(ctx, store.TopicsQuery)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var topic, table string
		if err := rows.Scan(&topic, &table); err != nil {
			return err
		}
		t.of(topic).tables = append(t.of(topic).tables, table)
	}
	return rows.Err()
}
