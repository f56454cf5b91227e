package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/remote"
	"github.com/sqlbusrt/sqlbusrt/images/vm"
)

const bootLimit = 10 * time.Minute

func freePort() (int, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// withGuest calls use once the guest lets us in. QEMU ends with it, and with this process however that ends.
func withGuest(ctx context.Context, machine vm.Machine, guest vm.Guest, use func(context.Context) error) error {
	log, err := os.Create(filepath.Join(string(guest), "serial.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	qemu := machine.Command()
	qemu.Stdout, qemu.Stderr = log, log
	// In a group of its own it outlives Ctrl-C, and can hand over what was measured.
	qemu.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := qemu.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = qemu.Wait()
		cancel(fmt.Errorf("QEMU has ended (%v); see %s", qemu.ProcessState, log.Name()))
	}()
	defer func() { _ = qemu.Process.Kill(); <-ended }()

	if err := awaitLogin(ctx, guest); err != nil {
		return err
	}
	return use(ctx)
}

func awaitLogin(ctx context.Context, guest vm.Guest) error {
	ctx, cancel := context.WithTimeoutCause(ctx, bootLimit, errors.New("the guest has not come up; see serial.log in "+string(guest)))
	defer cancel()
	host := remote.Host{Destination: vm.Alias, Options: []string{"-F", guest.SSHConfig()}}
	for host.Command(ctx, "true").Run() != nil {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Second):
		}
	}
	return nil
}
