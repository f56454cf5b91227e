package state

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// SocketPath is the path of the socket NAME. It may be too long to bind or connect to: use Listen and Dial.
func (d Dir) SocketPath(name string) string {
	return d.Path(runFolder, name+".sock")
}

// Listen serves run/NAME.sock on network "unix" or "unixpacket". It replaces a socket that nobody
// listens on, and fails with EADDRINUSE on one that is alive.
func (d Dir) Listen(network, name string) (listener *net.UnixListener, err error) {
	err = d.withShortPath("listen on", name, func(path string) error {
		address := &net.UnixAddr{Net: network, Name: path}
		listener, err = net.ListenUnix(network, address)
		if errors.Is(err, unix.EADDRINUSE) && isStale(address) {
			if err := os.Remove(path); err != nil {
				return err
			}
			listener, err = net.ListenUnix(network, address)
		}
		if err == nil {
			// By the time of Close, the short path leads somewhere else.
			listener.SetUnlinkOnClose(false)
		}
		return err
	})
	return listener, err
}

// Dial connects to run/NAME.sock. With nobody listening, the error is ENOENT or ECONNREFUSED.
func (d Dir) Dial(ctx context.Context, network, name string) (conn *net.UnixConn, err error) {
	err = d.withShortPath("connect to", name, func(path string) error {
		conn, err = new(net.Dialer).DialUnix(ctx, network, nil, &net.UnixAddr{Net: network, Name: path})
		return err
	})
	return conn, err
}

func isStale(address *net.UnixAddr) bool {
	conn, err := net.DialUnix(address.Net, nil, address)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, unix.ECONNREFUSED)
}

// withShortPath calls use with a path to the socket that fits sun_path's 108 bytes however deep the
// folder lies, and words its error with the real path.
func (d Dir) withShortPath(action, name string, use func(path string) error) error {
	folder, err := unix.Open(d.Path(runFolder), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err == nil {
		err = use(fmt.Sprintf("/proc/self/fd/%d/%s.sock", folder, name))
		_ = unix.Close(folder)
	}
	if err == nil {
		return nil
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return fmt.Errorf("%s %s: %w", action, d.SocketPath(name), err)
}
