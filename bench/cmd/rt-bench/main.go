// Command rt-bench measures the bus, and what a real-time kernel does for it.
package main

import (
	"os"

	"github.com/sqlbusrt/sqlbusrt/services/cli"
)

func main() {
	root, flags := cli.NewRoot("rt-bench", "Measure latency from the timer to a SQL answer, and compare kernels")
	root.AddCommand(runCommand(flags), workerCommand())
	root.AddCommand(importCommand(), exportCommand(), compareCommand())
	root.AddCommand(reportCommand())
	root.AddCommand(fleetCommand())
	for _, r := range roles {
		root.AddCommand(r.command(flags))
	}
	os.Exit(cli.Main(root))
}
