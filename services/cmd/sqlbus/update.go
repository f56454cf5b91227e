package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/flash"
	"github.com/sqlbusrt/sqlbusrt/services/machine"
	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
)

func updateCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "update IMAGE", Short: "Install an image in the appliance's other root slot", Args: cli.Args(1, 1),
		Long: "Install an image (.img or .img.gz, or - for standard input) in the appliance's other root slot.\n\n" +
			"The next boot tries it without changing any data, and keeps it only if it comes up healthy.",
		Example: "  ssh root@rig.local sqlbus update - --reboot < dist/sqlbusrt.img.gz",
	}
	reboot := c.Flags().Bool("reboot", false, "restart the machine now")
	force := c.Flags().Bool("force", false, "keep the update even if the recorder does not work in its trial")
	c.RunE = func(c *cobra.Command, args []string) error {
		running, err := boot.Running()
		if err != nil {
			return err
		}
		if err := machine.CheckSettings(); err != nil {
			return fmt.Errorf("%w\nMend that first: an update is rolled back if its boot has any problem", err)
		}
		if err := checkHealth(c.Context(), flags); err != nil && !*force {
			return fmt.Errorf("%w\nThe update's trial would probably fail for the same reason. Mend that first, or add --force", err)
		}
		source := os.Stdin
		if args[0] != "-" {
			if source, err = os.Open(args[0]); err != nil {
				return err
			}
			defer source.Close()
		} else if term.IsTerminal(int(source.Fd())) {
			return errors.New("- reads the image from standard input, which is a terminal: redirect a file to it, and use ssh without -t")
		}
		image, err := diskimage.Open(cli.Input(c.Context(), source))
		if err != nil {
			return fmt.Errorf("%s: %w", source.Name(), err)
		}
		progress := flash.Progress(os.Stderr, "writing slot "+string(running.Slot.Other()), image.Manifest.RootSize)
		err = boot.Update{Image: image, NICs: machine.CountNICs(), WaiveRecorder: *force}.Install(c.Context(), running, progress)
		if _ = progress.Exit(); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "Slot %s holds %s. The next boot tries it, and then restarts into it or back into %s.\n",
			running.Slot.Other(), image.Manifest.Version, machine.Version())
		if *reboot {
			return boot.Reboot()
		}
		return nil
	}
	return c
}

func checkHealth(ctx context.Context, flags *cli.Flags) error {
	s, err := readStatus(ctx, flags)
	if err != nil {
		return err
	}
	return s.fault()
}
