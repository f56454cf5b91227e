// Package cli is what the two programs share: their common flags, and how they start and end.
package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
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
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, c.CommandPath())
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

// Args checks the number of arguments, and shows the usage line when it is wrong.
func Args(least, most int) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", c.UseLine())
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
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), render.Printable(err.Error()))
		return 1
	}
	return 0
}
