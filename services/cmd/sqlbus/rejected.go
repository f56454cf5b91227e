package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

func rejectedCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "rejected [TOPIC]", Short: "Count the rows that triggers and constraints have refused; retry or drop them", Args: cli.Args(0, 1),
		Long:    "Count, by error, the rows that triggers and constraints have refused. They are kept in the table sqlbus_rejected.",
		Example: "  sqlbus rejected\n  sqlbus rejected retry temperature",
	}
	format := cli.FormatFlag(c)
	c.RunE = onRejected(flags, func(c *cobra.Command, db *store.Store, _ state.Dir, topic string) error {
		all, err := db.Rejections(c.Context(), topic)
		if err != nil {
			return err
		}
		out := newListing(c.OutOrStdout(), *format, "topic", "table", "#rows", "first", "last", "#code", "error")
		for _, r := range all {
			out.row(r.Topic, r.Table, r.Count, r.First, r.Last, r.Code, r.Error)
		}
		return out.close()
	})
	c.AddCommand(&cobra.Command{
		Use: "retry [TOPIC]", Short: "Store the rejected rows that are now accepted; fail if any are not", Args: cli.Args(0, 1),
		RunE: onRejected(flags, retryRejected),
	}, &cobra.Command{
		Use: "drop TOPIC", Short: "Delete a topic's rejected rows for good", Args: cli.Args(1, 1),
		RunE: onRejected(flags, func(c *cobra.Command, db *store.Store, _ state.Dir, topic string) error {
			dropped, err := db.DropRejected(c.Context(), topic)
			if err == nil || dropped > 0 {
				fmt.Fprintln(c.ErrOrStderr(), "dropped", countedRows(dropped))
			}
			return err
		}),
	})
	return c
}

// onRejected gives run the database and the topic, which is "" for all.
func onRejected(flags *cli.Flags, run func(*cobra.Command, *store.Store, state.Dir, string) error) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		var topic string
		if len(args) > 0 {
			if topic = configs.ShownTopic(args[0]); topic == "" {
				return errors.New("the topic's name is empty")
			}
		}
		config, err := flags.Config()
		if err != nil {
			return err
		}
		db, err := openStore(c.Context(), config)
		if err != nil {
			return err
		}
		defer db.Close()
		return run(c, db, state.Dir(config.Dir), topic)
	}
}

func retryRejected(c *cobra.Command, db *store.Store, dir state.Dir, topic string) error {
	done, err := db.RetryRejected(c.Context(), topic)
	// What an interrupted retry has stored counts too.
	noteChange(c.Context(), dir, slices.Collect(maps.Keys(done.Stored))...)
	var stored int64
	for _, count := range done.Stored {
		stored += count
	}
	if err == nil || stored > 0 {
		fmt.Fprintln(c.ErrOrStderr(), "stored", countedRows(stored))
	}
	if done.Refused > 0 {
		err = errors.Join(err, fmt.Errorf("%s refused again: `sqlbus rejected` says why", countedRows(done.Refused)))
	}
	return err
}

func countedRows(count int64) string {
	if count == 1 {
		return "1 row"
	}
	return fmt.Sprint(count, " rows")
}
