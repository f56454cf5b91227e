// Package cli is what the two programs share: their common flags, and how they start and end.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

// Flags are the settings that every command takes.
type Flags struct {
	root      *cobra.Command
	overrides configs.Overrides
	domain    int
}

// NewRoot returns a program's top command, with the common flags.
func NewRoot(use, short string) (*cobra.Command, *Flags) {
	root := &cobra.Command{Use: use, Short: short, SilenceUsage: true, SilenceErrors: true}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`, and put -- before an argument that starts with -", err, c.CommandPath())
	})
	f := &Flags{root: root}
	set := root.PersistentFlags()
	set.StringVar(&f.overrides.Dir, "dir", "", "the state `folder` (SQLBUS_DIR; default ~/.local/state/sqlbus)")
	set.StringVar(&f.overrides.Config, "config", "", "the TOML configuration `file` (SQLBUS_CONFIG)")
	set.StringVar(&f.overrides.Interface, "interface", "", "the network interface's `name` (SQLBUS_INTERFACE; default loopback only)")
	set.IntVar(&f.domain, "domain", 0, "the DDS domain's `id` (SQLBUS_DOMAIN)")
	return root, f
}

// Config loads the configuration.
func (f *Flags) Config() (*configs.Config, error) {
	if f.root.PersistentFlags().Changed("domain") {
		f.overrides.Domain = &f.domain
	}
	return configs.Load(f.overrides)
}

// Connect joins the bus through the public API.
func (f *Flags) Connect(ctx context.Context, more ...sqlbusrt.ConnectOption) (*sqlbusrt.Bus, error) {
	o := &f.overrides
	more = append(more, sqlbusrt.Dir(o.Dir), sqlbusrt.ConfigFile(o.Config), sqlbusrt.Interface(o.Interface))
	if f.root.PersistentFlags().Changed("domain") {
		more = append(more, sqlbusrt.Domain(f.domain))
	}
	return sqlbusrt.Connect(ctx, more...)
}

// FormatFlag adds --format to a command that prints data.
func FormatFlag(c *cobra.Command) *render.Format {
	format := new(render.Format)
	c.Flags().Var(format, "format", "table, csv or jsonl")
	return format
}

// Args checks the number of arguments, and the first against the command's ValidArgs.
func Args(least, most int) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", c.UseLine())
		}
		if len(c.ValidArgs) > 0 && len(args) > 0 && !slices.Contains(c.ValidArgs, args[0]) {
			return fmt.Errorf("%q is none of %s", args[0], strings.Join(c.ValidArgs, ", "))
		}
		return nil
	}
}

// Main runs the program and returns its exit code. The first SIGINT or SIGTERM ends the command's context,
// and a second one ends the process.
func Main(root *cobra.Command) int {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	// A closed pipe has to be an error and not death, so that the program still leaves the bus. Otherwise
	// writers would wait out its lease, and its query would keep running.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, syscall.EPIPE):
	case errors.Is(err, context.Canceled) && err.Error() == context.Canceled.Error():
		fmt.Fprintf(os.Stderr, "%s: interrupted\n", root.Name())
	default:
		fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), render.Printable(err.Error()))
	}
	return 1
}
