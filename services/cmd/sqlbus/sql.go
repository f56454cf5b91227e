package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/latest"
	"github.com/sqlbusrt/sqlbusrt/services/query/control"
	"github.com/sqlbusrt/sqlbusrt/services/render"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

func sqlCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "sql [STATEMENT]", Short: "Run any SQL as the database's administrator", Args: cli.Args(0, 1),
		Long: "Run any SQL as the database's administrator, through the state folder.\n\n" +
			"Without STATEMENT it reads standard input, where a statement ends with \";\".\n" +
			"A line \"DELIMITER //\" changes that ending, for the bodies of triggers.",
		Example: "  sqlbus sql 'CREATE INDEX by_probe ON temperature (probe, _time)'\n  sqlbus sql < setup.sql",
	}
	format := cli.FormatFlag(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		config, err := flags.Config()
		if err != nil {
			return err
		}
		db, err := openStore(c.Context(), config)
		if err != nil {
			return err
		}
		defer db.Close()
		session, err := db.Admin(c.Context())
		if err != nil {
			return err
		}
		defer session.Close()
		run := func(statement string) error {
			defer noteChange(c.Context(), state.Dir(config.Dir))
			return runStatement(c.Context(), session, statement, &printer{w: c.OutOrStdout(), format: *format})
		}
		if len(args) == 1 {
			return run(args[0])
		}
		return runScript(cli.Input(c.Context(), os.Stdin), term.IsTerminal(int(os.Stdin.Fd())), run)
	}
	return c
}

// noteChange has the services drop what they keep in memory of the tables, even after an interrupt.
func noteChange(ctx context.Context, dir state.Dir, withNewRows ...string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statusLimit)
	defer cancel()
	if err := latest.NewClient(dir).Forget(ctx, ""); err != nil {
		slog.Warn("insert was not told of the change, so its latest samples may be out of date", "why", err)
	}
	control.NoteChange(ctx, dir, withNewRows)
}

// openStore connects to the recorder's database as its administrator.
func openStore(ctx context.Context, config *configs.Config) (*store.Store, error) {
	if config.Database.DSN == "" {
		if running, err := state.Dir(config.Dir).Holder(service.Database, nil); err != nil || !running {
			return nil, errors.Join(err, fmt.Errorf("no database is running in %s: start `sqlbus up` with that folder", config.Dir))
		}
	}
	return store.Open(ctx, service.Target(config))
}

// printer prints a statement's rows, if it has any.
type printer struct {
	w      io.Writer
	format render.Format
	out    *render.Writer
}

func (p *printer) Columns(columns []store.Column) error {
	var err error
	if p.out != nil { // a procedure can give several results
		err = p.out.Close()
	}
	var described []render.Column
	for _, column := range columns {
		described = append(described, databaseColumn(column.Name, column.Type))
	}
	p.out = render.New(p.w, p.format, described)
	return err
}

func (p *printer) Row(cells [][]byte) error { return p.out.Row(cells) }

func runStatement(ctx context.Context, session *store.Session, statement string, p *printer) error {
	affected, err := session.Run(ctx, statement, p)
	if p.out != nil {
		return errors.Join(err, p.out.Close())
	}
	if err == nil {
		fmt.Fprintf(os.Stderr, "ok, %d rows changed\n", affected)
	}
	return err
}

// runScript stops at the first error, unless somebody is typing.
func runScript(input io.Reader, typing bool, run func(string) error) error {
	s := script{delimiter: ";"}
	lines := bufio.NewReader(cli.WithoutBOM(input))
	for number, ended := 1, false; !ended; number++ {
		if typing {
			fmt.Fprint(os.Stderr, map[bool]string{false: "sql> ", true: "  -> "}[s.started])
		}
		line, err := lines.ReadString('\n')
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return err
		}
		statements := s.feed(line)
		if ended {
			statements = append(statements, s.take()...)
		}
		for _, statement := range statements {
			if err := run(statement); err != nil && typing {
				fmt.Fprintln(os.Stderr, render.Printable(err.Error()))
			} else if err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	return nil
}
