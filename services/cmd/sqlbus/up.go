package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/supervisor"
)

func upCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{
		Use: "up", Short: "Run the recorder and its database until interrupted", Args: cli.Args(0, 0),
		Example: "  sqlbus up\n  sqlbus up --interface eth0",
	}
	keyOnly := c.Flags().Bool("key-only", false, "run nothing, and only make the site key if it is missing")
	c.RunE = func(c *cobra.Command, _ []string) error {
		config, err := flags.Config()
		if err != nil {
			return err
		}
		if *keyOnly {
			return service.MakeKey(config)
		}
		network, err := bus.NewNetwork(c.Context(), config.Bus)
		if err != nil {
			return err
		}
		return supervisor.Run(c.Context(), config, func(advice []string) {
			advise(advice)
			fmt.Printf("ready: node %s %s\n", config.Bus.Node, duty(config, network))
		})
	}
	return c
}

func duty(config *configs.Config, network *bus.Network) string {
	switch {
	case slices.Contains(config.Services, configs.ServiceRecord):
		return fmt.Sprintf("records domain %d at %s into %s", network.Domain, network.Addr(), config.Dir)
	case slices.Contains(config.Services, configs.ServiceQuery):
		return fmt.Sprintf("answers queries on domain %d at %s from %s", network.Domain, network.Addr(), config.Dir)
	}
	return "runs nothing, since the key services is empty"
}
