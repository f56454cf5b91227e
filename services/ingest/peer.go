package ingest

import (
	"errors"
	"io"
	"net"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const notConnected = -1 // poll ignores it

// nudge is a packet whose arrival is its whole meaning.
var nudge = []byte{0}

// peer is the socket of one other service. Nothing on it ever blocks.
type peer struct {
	listener *net.UnixListener // owns listenFD
	listenFD int
	fd       int
}

func listen(dir state.Dir, name string) (*peer, error) {
	listener, err := dir.Listen(link.Network, name)
	if err != nil {
		return nil, err
	}
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	p := &peer{listener: listener, fd: notConnected}
	return p, raw.Control(func(fd uintptr) { p.listenFD = int(fd) })
}

func (p *peer) pollCallers() unix.PollFd {
	return unix.PollFd{Fd: int32(p.listenFD), Events: unix.POLLIN}
}
func (p *peer) pollInput() unix.PollFd { return unix.PollFd{Fd: int32(p.fd), Events: unix.POLLIN} }

// accept takes a new connection in place of the old one.
func (p *peer) accept() bool {
	fd, _, err := unix.Accept4(p.listenFD, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
	if err == nil {
		p.hangUp()
		p.fd = fd
	}
	return err == nil
}

func (p *peer) hangUp() {
	if p.fd != notConnected {
		_ = unix.Close(p.fd)
		p.fd = notConnected
	}
}

func (p *peer) Read(b []byte) (int, error) {
	n, err := unix.Read(p.fd, b)
	if n > 0 || errors.Is(err, unix.EAGAIN) {
		return max(n, 0), nil
	}
	p.hangUp()
	return 0, io.EOF
}

func (p *peer) Write(b []byte) (int, error) {
	return unix.SendmsgN(p.fd, b, nil, nil, unix.MSG_NOSIGNAL)
}

func (p *peer) sendFile(fd int) {
	if unix.Sendmsg(p.fd, nudge, unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL) != nil {
		p.hangUp()
	}
}
