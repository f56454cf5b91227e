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
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/discover"
	"github.com/sqlbusrt/sqlbusrt/services/ingest"
	"github.com/sqlbusrt/sqlbusrt/services/insert"
	"github.com/sqlbusrt/sqlbusrt/services/journal"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb"
	"github.com/sqlbusrt/sqlbusrt/services/query"
	"github.com/sqlbusrt/sqlbusrt/services/query/worker"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/supervisor"
)

// After this long, systemd is told to go on without the database. It then neither kills a long recovery nor
// holds back the services that can record into the journal meanwhile.
const databasePatience = time.Minute

var services = map[string]func(context.Context, *service.Service) error{
	service.Database: runDatabase,
	service.Ingest:   ingest.Run,
	service.Journal:  journal.Run,
	service.Insert:   insert.Run,
	service.Discover: discover.Run,
	service.Worker:   worker.Run,
	service.Query:    query.Run,
}

func runDatabase(ctx context.Context, s *service.Service) error {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	serving := make(chan struct{})
	s.Watchdog.Probe(func() bool {
		select {
		case <-serving:
			return ctx.Err() != nil || mariadb.Answers(ctx, s.Dir)
		default:
			return true
		}
	})
	slow := time.AfterFunc(databasePatience, func() { _ = service.NotifyStarted("still recovering") }) // Ready reports a failure
	defer slow.Stop()
	var unready error
	err := mariadb.Run(ctx, s.Dir, mariadb.Options{BufferPool: int64(s.Config.Database.BufferPool)}, func() {
		slow.Stop()
		close(serving)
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
	wanted := c.Flags().Bool("wanted", false, "run nothing, and fail if the configuration leaves this service out")
	supervised := c.Flags().Bool("supervised", false, "report readiness to sqlbus up")
	_ = c.Flags().MarkHidden("supervised") // the flag exists
	c.RunE = func(c *cobra.Command, args []string) error {
		name := args[0]
		if *wanted {
			return checkWanted(flags, name)
		}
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

// checkWanted lets a broken configuration pass, so that the service fails on it visibly and is not skipped.
func checkWanted(flags *cli.Flags, name string) error {
	if config, err := flags.Config(); err == nil && !slices.Contains(service.Names(config), name) {
		return fmt.Errorf("the configuration does not ask for %s", name)
	}
	return nil
}
