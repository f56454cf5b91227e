package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/machine"
	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
	"github.com/sqlbusrt/sqlbusrt/services/machine/settings"
)

func machineCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "machine", Short: "Show what the appliance's screen shows", Args: cli.Args(0, 0),
		RunE: func(c *cobra.Command, _ []string) error {
			screen, err := machine.NewScreen()
			if err == nil {
				_, err = fmt.Fprint(c.OutOrStdout(), screen)
			}
			return err
		},
	}
	c.AddCommand(&cobra.Command{
		Use: "check [FILE]", Short: "Check a settings file; without FILE, the appliance's own against its hardware", Args: cli.Args(0, 1),
		RunE: func(_ *cobra.Command, file []string) error {
			if err := checkSettings(file); err != nil {
				return err
			}
			fmt.Fprintln(os.Stderr, "The settings have no mistake.")
			return nil
		},
	})
	// The appliance's systemd units run these.
	for name, duty := range map[string]func(context.Context) error{"setup": machine.Setup, "watch": machine.Watch, "probation": machine.Probation} {
		c.AddCommand(&cobra.Command{
			Use: name, Hidden: true, Args: cli.Args(0, 0),
			RunE: func(c *cobra.Command, _ []string) error { return duty(c.Context()) },
		})
	}
	return c
}

func checkSettings(file []string) error {
	if len(file) == 0 {
		if _, err := boot.Running(); err != nil {
			return fmt.Errorf("%w; name a file to check", err)
		}
		return machine.CheckSettings()
	}
	content, err := settings.Read(file[0])
	if err != nil {
		return err
	}
	parsed, err := settings.Parse(file[0], content)
	if err == nil {
		advise(parsed.Advice())
	}
	return err
}

func advise(lines []string) {
	for _, line := range lines {
		fmt.Fprintln(os.Stderr, line)
	}
}
