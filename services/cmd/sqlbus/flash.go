package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/flash"
)

func flashCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "flash IMAGE DEVICE", Short: "Write the appliance's image to a disk, erasing it", Args: cli.Args(2, 2),
		Long: "Write the appliance's image (.img or .img.gz) to a whole disk or an existing file, and verify it.\n" +
			"It first checks the image and the settings, shows what it will erase, and asks.",
		Example: "  sudo sqlbus flash sqlbusrt.img.gz /dev/sdX --config rig-1.toml",
	}
	config := c.Flags().String("config", "", "the machine's settings `file`, to put on the disk as "+diskimage.ConfigFile)
	yes := c.Flags().BoolP("yes", "y", false, "erase the disk without asking")
	c.RunE = func(c *cobra.Command, args []string) error {
		if c.Flags().Changed("config") && *config == "" {
			return errors.New("--config needs a file's name")
		}
		device, messages := args[1], c.ErrOrStderr()
		job, err := flash.Prepare(c.Context(), args[0], device, *config, messages)
		if err == nil {
			defer job.Close()
			advise(job.Advice)
			job.Describe(c.Context(), messages)
			if !*yes {
				err = confirmErase(c, device)
			}
		}
		if c.Context().Err() != nil {
			err = errors.New("interrupted")
		}
		if err != nil {
			return fmt.Errorf("%w; nothing was written", err)
		}
		if err := job.Run(c.Context()); err != nil {
			return err
		}
		fmt.Fprintf(messages, "%s is written and verified. Boot a machine from it: its screen shows its address and how to get in.\n", device)
		if *config == "" {
			fmt.Fprintf(messages, "To be able to log in, first add your SSH key to %s on the disk's %s volume.\n", diskimage.ConfigFile, diskimage.ConfigLabel)
		}
		return nil
	}
	return c
}

func confirmErase(c *cobra.Command, device string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("there is no terminal to ask on, so erasing needs --yes")
	}
	fmt.Fprintf(c.ErrOrStderr(), "Type yes to erase %s: ", device)
	answer, err := bufio.NewReader(cli.Input(c.Context(), os.Stdin)).ReadString('\n')
	if err != nil {
		fmt.Fprintln(c.ErrOrStderr())
	}
	if err != nil || !strings.EqualFold(strings.TrimSpace(answer), "yes") {
		return errors.New("the answer was not yes")
	}
	return nil
}
