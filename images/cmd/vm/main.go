// Command vm boots the appliance's image in QEMU, with a disk and SSH keys that last between runs.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"github.com/sqlbusrt/sqlbusrt/images/vm"
)

func main() {
	image := flag.String("image", "dist/sqlbusrt.img", "the image `file`")
	folder := flag.String("folder", ".cache/vm", "the `folder` for the guest's disk and keys")
	sqlbus := flag.String("sqlbus", "bin/sqlbus", "the `program` that flashes the disk")
	port := flag.Int("port", 2222, "the `port` of 127.0.0.1 that leads to the guest's sshd")
	counted := flag.Bool("counted", false, "one CPU, whose time is counted in instructions")
	flag.Parse()
	if err := run(vm.Guest(*folder), *image, *sqlbus, *port, *counted); err != nil {
		fmt.Fprintln(os.Stderr, "vm:", err)
		os.Exit(1)
	}
}

func run(guest vm.Guest, image, sqlbus string, port int, counted bool) error {
	if _, err := os.Stat(guest.Disk()); errors.Is(err, fs.ErrNotExist) {
		if err := guest.Flash(image, sqlbus); err != nil {
			return err
		}
	} else {
		fmt.Fprintf(os.Stderr, "The guest keeps its disk from before. Remove %s to start from the image again.\n", guest)
	}
	machine, err := guest.Connect(port)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "From another terminal, log in with: ssh -F %s %s\n"+
		"There, `poweroff` ends the guest. Ctrl-C here pulls its plug.\n", guest.SSHConfig(), vm.Alias)
	machine.CPUs, machine.Counted = min(runtime.NumCPU(), 2), counted
	qemu := machine.Command()
	return errors.Join(qemu.Err, syscall.Exec(qemu.Path, qemu.Args, os.Environ()))
}
