package link

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// quietConn reads and writes without telling Go's scheduler, which is sound because its socket never blocks.
type quietConn struct {
	net.Conn
	raw syscall.RawConn
}

// Quiet returns a stream connection for a real-time process. An ordinary system call wakes the runtime's monitor
// thread, which on the process's one CPU then takes a third of a short request's time.
func Quiet(conn net.Conn) net.Conn {
	raw, _ := conn.(syscall.Conn).SyscallConn() // it fails only for a nil connection
	return &quietConn{conn, raw}
}

func transfer(await func(func(uintptr) bool) error, call uintptr, b []byte, flags uintptr) (int, error) {
	var n uintptr
	var errno syscall.Errno
	err := await(func(fd uintptr) bool {
		n, _, errno = syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)), flags, 0, 0)
		return errno != syscall.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError("socket", errno)
	}
	return int(n), nil
}

func (c *quietConn) Read(b []byte) (int, error) {
	n, err := transfer(c.raw.Read, syscall.SYS_RECVFROM, b, 0)
	if n == 0 && len(b) > 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (c *quietConn) Write(b []byte) (written int, err error) {
	for n := 0; written < len(b) && err == nil; written += n {
		n, err = transfer(c.raw.Write, syscall.SYS_SENDTO, b[written:], syscall.MSG_NOSIGNAL)
	}
	return written, err
}
