package tuning

import (
	"cmp"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// linux makes the real system calls.
type linux struct{}

func (linux) write(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text + "\n")
	return cmp.Or(err, file.Close())
}

func (linux) schedule(pid int, attr unix.SchedAttr) error { return unix.SchedSetAttr(pid, &attr, 0) }

func (linux) pin(pid int, cpus []int) error {
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return unix.SchedSetaffinity(pid, &set)
}

// ethtoolRequest has room for struct ethtool_coalesce and struct ethtool_eee. The first word is the command.
type ethtoolRequest [23]uint32

func (linux) ethtool(nic string, request *ethtoolRequest) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	ifreq := struct {
		name [unix.IFNAMSIZ]byte
		data *ethtoolRequest
		_    [16]byte
	}{data: request}
	if copy(ifreq.name[:], nic) == unix.IFNAMSIZ {
		return unix.ENODEV
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&ifreq))); errno != 0 {
		return errno
	}
	return nil
}
