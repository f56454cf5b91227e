// Command sqlbus runs the recorder, and publishes, watches and queries from the command line.
package main

import (
	"os"

	"github.com/sqlbusrt/sqlbusrt/services/cli"
)

func main() {
	root, flags := cli.NewRoot("sqlbus", "A real-time data bus with a SQL memory.")
	root.AddCommand(
		upCommand(flags), serveCommand(flags), statusCommand(flags), keyCommand(flags),
		pubCommand(flags), subCommand(flags), topicsCommand(flags), typesCommand(flags),
		queryCommand(flags), sqlCommand(flags), rejectedCommand(flags),
		doctorCommand(flags), tuneCommand(flags),
		flashCommand(),
		bootCommand(), updateCommand(flags), machineCommand(),
	)
	os.Exit(cli.Main(root))
}
