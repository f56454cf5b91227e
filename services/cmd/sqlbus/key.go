package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/sqlbusrt/sqlbusrt/services/cli"
)

func keyCommand(flags *cli.Flags) *cobra.Command {
	c := &cobra.Command{Use: "key", Short: "Handle the site key, which queries need"}
	c.AddCommand(&cobra.Command{
		Use: "export", Short: "Print the site key, to carry it to another host", Args: cli.Args(0, 0),
		Example: "  (umask 077; sqlbus key export > site.key)\n  SQLBUS_KEY_FILE=site.key sqlbus query --interface eth0 'SELECT 1'",
		RunE: func(c *cobra.Command, _ []string) error {
			config, err := flags.Config()
			if err != nil {
				return err
			}
			key, err := os.ReadFile(config.KeyFile)
			if errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("there is no site key at %s: `sqlbus up` makes one", config.KeyFile)
			} else if err != nil {
				return err
			}
			_, err = c.OutOrStdout().Write(key)
			return err
		},
	})
	return c
}
