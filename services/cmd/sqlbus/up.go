package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/discover"
	"github.com/sqlbusrt/sqlbusrt/services/ingest"
	"github.com/sqlbusrt/sqlbusrt/services/insert"
	"github.com/sqlbusrt/sqlbusrt/services/journal"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb"
	"github.com/sqlbusrt/sqlbusrt/services/query"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/supervisor"
)

func upCommand(flags *cli.Flags) *cobra.Command {
	return &cobra.Command{
		Use: "up", Short: "Run the recorder and its database until interrupted", Args: cli.Args(0, 0),
		Example: "  sqlbus up\n  sqlbus up --interface eth0",
		RunE: func(c *cobra.Command, _ []string) error {
			config, err := flags.Config()
			if err != nil {
				return err
			}
			network, err := bus.NewNetwork(c.Context(), config.Bus)
			if err != nil {
				return err
			}
			return supervisor.Run(c.Context(), config, func(advice []string) {
				for _, line := range advice {
					fmt.Fprintln(os.Stderr, line)
				}
				fmt.Printf("ready: node %s records domain %d at %s into %s\n", config.Bus.Node, network.Domain, network.Addr(), config.Dir)
			})
		},
	}
}

var services = map[string]func(context.Context, *service.Service) error{
	service.Database: runDatabase,
	service.Ingest:   ingest.Run,
	service.Journal:  journal.Run,
	service.Insert:   insert.Run,
	service.Discover: discover.Run,
	service.Worker:   query.RunWorker,
	service.Query:    query.Run,
}

func runDatabase(ctx context.Context, s *service.Service) error {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	var unready error
	err := mariadb.Run(ctx, s.Dir, mariadb.Options{BufferPool: int64(s.Config.Database.BufferPool)}, func() {
		if unready = s.Ready(); unready != nil {
			fail()
		}
	})
	if err != nil {
		return err
	}
	return unready
}

func serveCommand(flags *cli.Flags) *cobra.Command {
	names := slices.Sorted(maps.Keys(services))
	c := &cobra.Command{
		Use: "serve NAME", Short: "Run one service: " + strings.Join(names, ", "),
		Args: cli.Args(1, 1), ValidArgs: names, Example: "  sqlbus serve ingest",
	}
	supervised := c.Flags().Bool("supervised", false, "report readiness to sqlbus up")
	_ = c.Flags().MarkHidden("supervised") // the flag exists
	c.RunE = func(c *cobra.Command, args []string) error {
		name := args[0]
		slog.SetDefault(slog.With("service", name))
		var readiness *os.File
		if *supervised {
			syscall.CloseOnExec(supervisor.ReadyFD)
			readiness = os.NewFile(supervisor.ReadyFD, "readiness")
			// Started through /proc/self/exe, the process would be listed as "exe".
			_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
		}
		config, err := flags.Config()
		if err != nil {
			return err
		}
		s, err := service.Start(config, name, readiness)
		if err == nil {
			defer s.Close()
			err = services[name](c.Context(), s)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	return c
}
