// Command compare-kernels boots the image in QEMU, in instruction-counted time, and has `rt-bench fleet` measure it.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/sqlbusrt/sqlbusrt/bench/fleet"
	"github.com/sqlbusrt/sqlbusrt/images/vm"
)

const (
	note = "Emulated: QEMU with one CPU, whose time is counted in instructions (2 ns each). " +
		"It shows how the kernels differ, but has no caches, firmware or devices' timing."
	// The fleet's limits are on the wall clock, which a busy guest's own lags far behind.
	runTimeout = 24 * time.Hour
)

var (
	image    = flag.String("image", "dist/sqlbusrt.img", "the image `file`")
	programs = flag.String("bin", "bin", "the `folder` with sqlbus and rt-bench")
	work     = flag.String("folder", ".cache/compare-kernels", "the `folder` for the guest's disk, keys and serial log")
	out      = flag.String("out", "dist/compare-kernels", "the `folder` for the results")
	kernels  = flag.String("kernels", "rt,stock", "a `list` of kernels")
	suites   = flag.String("suites", "wakeup,ingest", "a `list` of suites")
	load     = flag.String("load", "all", "the `name` of the load")
	duration = flag.Duration("duration", 30*time.Second, "of each measurement, in the guest's time")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends this process, and its children with it
	if err := run(ctx, vm.Guest(*work)); err != nil {
		fmt.Fprintln(os.Stderr, "compare-kernels:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, guest vm.Guest) error {
	if err := guest.Flash(*image, filepath.Join(*programs, "sqlbus")); err != nil {
		return err
	}
	defer os.Remove(guest.Disk())
	port, err := freePort()
	if err != nil {
		return err
	}
	machine, err := guest.Connect(port)
	if err != nil {
		return err
	}
	hosts := filepath.Join(*work, "hosts.toml")
	if err := writeHosts(hosts, guest); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Booting the image. A restart takes one or two minutes, and each second of measuring a few.")
	machine.Counted = true
	return withGuest(ctx, machine, guest, func(ctx context.Context) error {
		if err := setAside(*out); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, filepath.Join(*programs, "rt-bench"), "fleet", hosts, "--out", *out)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		// It is to get one interrupt, from here: a second one would lose the report.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("rt-bench fleet: %w", cmp.Or(context.Cause(ctx), err))
		}
		return nil
	})
}

// writeHosts also reads the file back, so that a mistake in the flags does not cost a boot.
func writeHosts(file string, guest vm.Guest) error {
	list := func(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
	content, err := toml.Marshal(map[string]any{
		"kernels": list(*kernels), "suites": list(*suites), "duration": *duration, "load": *load, "peers": true,
		"note": note, "run_timeout": runTimeout,
		"host": []map[string]string{{"name": "qemu", "ssh": vm.Alias, "ssh_config": filepath.Base(guest.SSHConfig())}},
	})
	if err := cmp.Or(err, os.WriteFile(file, content, 0o600)); err != nil {
		return err
	}
	_, err = fleet.ReadPlan(file)
	return err
}

// setAside keeps the results of the run before this one.
func setAside(folder string) error {
	previous := filepath.Clean(folder) + ".previous"
	if entries, err := os.ReadDir(folder); len(entries) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return nil
	}
	for _, path := range []string{folder, previous} {
		entries, _ := os.ReadDir(path) // Rename reports a folder that is closed to us
		for _, entry := range entries {
			if !slices.Contains([]string{".json", ".svg", ".html"}, filepath.Ext(entry.Name())) {
				return fmt.Errorf("%s holds %s, which is not a result: choose another folder", path, entry.Name())
			}
		}
	}
	fmt.Fprintf(os.Stderr, "The last run's results move to %s.\n", previous)
	return cmp.Or(os.RemoveAll(previous), os.Rename(folder, previous))
}
