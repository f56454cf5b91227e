package port

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// controlSize has room for the three stamps and the segment size, with their headers.
	controlSize  = 128
	timespecSize = 16
	// hardwareSkew is how far a NIC's stamp may be from the kernel's. A NIC clock that is further off is not
	// on UTC: it runs free, or on TAI.
	hardwareSkew = 5 * time.Millisecond
)

// stampOption asks for the kernel's stamp, and for the NIC's if it makes one anyway. It changes no NIC setting.
var stampOption = option{
	unix.SOL_SOCKET, unix.SO_TIMESTAMPING,
	unix.SOF_TIMESTAMPING_RX_SOFTWARE | unix.SOF_TIMESTAMPING_SOFTWARE |
		unix.SOF_TIMESTAMPING_RX_HARDWARE | unix.SOF_TIMESTAMPING_RAW_HARDWARE,
}

// control is what the kernel says about a message. Zero stands for what it left out.
type control struct {
	segment            int
	software, hardware int64
}

func parseControl(b []byte) (c control) {
	order := binary.NativeEndian
	for len(b) >= unix.SizeofCmsghdr {
		length, level, kind := int(order.Uint64(b)), order.Uint32(b[8:]), order.Uint32(b[12:])
		if length < unix.SizeofCmsghdr || length > len(b) {
			break
		}
		data := b[unix.SizeofCmsghdr:length]
		switch {
		case level == unix.IPPROTO_UDP && kind == unix.UDP_GRO && len(data) >= 4:
			c.segment = int(order.Uint32(data))
		case level == unix.SOL_SOCKET && kind == unix.SCM_TIMESTAMPING && len(data) >= 3*timespecSize:
			c.software, c.hardware = nanoseconds(data), nanoseconds(data[2*timespecSize:])
		}
		b = b[min(unix.CmsgSpace(len(data)), len(b)):]
	}
	return c
}

func nanoseconds(timespec []byte) int64 {
	return int64(binary.NativeEndian.Uint64(timespec)*1e9 + binary.NativeEndian.Uint64(timespec[8:]))
}

// stamp is the best stamp that came with the message.
func (c control) stamp() Stamp {
	if c.software == 0 {
		// The kernel starts stamping a moment after the first socket asks for it.
		c.software = time.Now().UnixNano()
	}
	return c.preferHardware(Stamp{UnixNano: c.software, Source: StampSocket})
}

func (c control) preferHardware(s Stamp) Stamp {
	if time.Duration(c.hardware-s.UnixNano).Abs() <= hardwareSkew {
		return Stamp{UnixNano: c.hardware, Source: StampHardware}
	}
	return s
}
