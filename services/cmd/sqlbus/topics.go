package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/ros"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/discover"
	"github.com/sqlbusrt/sqlbusrt/services/render"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// On a network, other stacks may take this long to answer a newcomer.
const strangersAnswer = 300 * time.Millisecond

type topicRow struct {
	writers, readers []*rtps.Remote
	tables           []string
	raw              string // one of the tables
}

// survey is what is on the bus and what was recorded.
type survey struct {
	topics   map[string]*topicRow
	recorder bool // there is one of this site
}

func (s *survey) of(topic string) *topicRow {
	if s.topics[topic] == nil {
		s.topics[topic] = &topicRow{}
	}
	return s.topics[topic]
}

func topicsCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "topics", Short: "List what is on the bus and its tables, and say which readers and writers do not match", Args: cli.Args(0, 0),
		Example: "  sqlbus topics --interface eth0",
	}
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, _ []string) error {
		config, err := flags.Config()
		if err != nil {
			return err
		}
		s := &survey{topics: map[string]*topicRow{}}
		if err := s.addLive(c.Context(), config); err != nil {
			return err
		}
		var notes []string
		if !s.recorder {
			notes = append(notes, "tables are not shown: no recorder on this bus has this site's key")
		} else if err := s.addTables(c.Context(), flags); err != nil {
			notes = append(notes, "tables are not shown: "+err.Error())
		}
		out := newListing(c.OutOrStdout(), *format, "topic", "type", "#writers", "#readers", "table")
		for _, topic := range slices.Sorted(maps.Keys(s.topics)) {
			r := s.topics[topic]
			out.row(topic, strings.Join(r.types(), " "), len(r.writers), len(r.readers), strings.Join(r.tables, " "))
		}
		err = out.close()
		if len(s.topics) == 0 {
			notes = append(notes, whyEmpty(config)...)
		}
		for _, note := range append(notes, s.advice(config)...) {
			c.PrintErrln(render.Printable(note))
		}
		return err
	}
	return c
}

func (t *topicRow) types() (names []string) {
	for _, writer := range t.writers {
		names = append(names, ros.ShownType(writer.TypeName))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *survey) addLive(ctx context.Context, config *configs.Config) error {
	b, err := bus.Join(ctx, config, bus.Options{})
	if err != nil {
		return err
	}
	defer b.Close()
	if config.Bus.Interface != "" {
		if err := b.Await(ctx, strangersAnswer, func() bool { return false }); !errors.Is(err, bus.ErrTimeout) {
			return err
		}
	}
	if err := b.Settle(ctx); err != nil {
		return err
	}
	b.Do(func(p *rtps.Participant) {
		for remote := range p.Remotes() {
			switch {
			case sqlwire.IsOwnTopic(remote.Topic):
				s.recorder = s.recorder || remote.Topic == (sqlwire.Channel{Open: b.Key == nil}).Requests().Topic &&
					!remote.Writer && (b.Key == nil || remote.Site == b.Key.Site())
			case remote.Traits.Has(wire.Recorder) || !discover.IsData(remote.Endpoint):
			case remote.Writer:
				row := s.of(configs.ShownTopic(remote.Topic))
				row.writers = append(row.writers, remote)
			default:
				row := s.of(configs.ShownTopic(remote.Topic))
				row.readers = append(row.readers, remote)
			}
		}
	})
	return nil
}

func (s *survey) addTables(ctx context.Context, flags *cli.Flags) error {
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
		var t store.TopicTable
		if err := rows.Scan(&t.Topic, &t.Table, &t.Raw); err != nil {
			return err
		}
		row := s.of(t.Topic)
		if row.tables = append(row.tables, t.Table); t.Raw {
			row.raw = t.Table
		}
	}
	return rows.Err()
}
