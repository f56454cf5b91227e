package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/machine"
	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
)

func bootCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "boot [rt|stock|full]", Short: "Show or choose the appliance's kernel", Args: cli.Args(0, 1), ValidArgs: boot.Kernels,
		Long: "Show the running and the next kernel, or choose one.\n\n" +
			"rt is PREEMPT_RT, stock is the ordinary kernel, and full is the ordinary kernel with preempt=full.",
		Example: "  sqlbus boot\n  sqlbus boot stock --once --reboot",
	}
	format := cli.FormatFlag(c)
	once := c.Flags().Bool("once", false, "for the next boot only")
	reboot := c.Flags().Bool("reboot", false, "restart the machine now")
	c.RunE = func(c *cobra.Command, kernel []string) error {
		if len(kernel) == 0 && *once {
			return errors.New("--once needs a kernel: rt, stock or full")
		}
		running, err := boot.Running()
		if err == nil {
			err = boot.Adopt(running) // whoever runs this has reached the machine
		}
		if err == nil && len(kernel) > 0 {
			err = boot.Choose(running, kernel[0], *once, machine.CountNICs())
		}
		if err != nil {
			return err
		}
		env, err := boot.ReadEnv()
		if err != nil {
			return err
		}
		out := newListing(c.OutOrStdout(), *format, "running", "next", "default", "release", "slot", "next_slot", "version")
		out.row(running.Kernel, env.Next(), env.Default(), running.Release, running.Slot, cmp.Or(env.Trial, env.Slot), machine.Version())
		if failure := boot.Failure(running, env); failure != "" {
			defer fmt.Fprintln(os.Stderr, failure)
		}
		if err := out.close(); err != nil || !*reboot {
			return err
		}
		return boot.Reboot()
	}
	return c
}
