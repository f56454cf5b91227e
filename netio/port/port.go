// Package port moves datagrams in batches: over UDP, over a raw socket with eBPF stamps, or in memory.
package port

import "net/netip"

// StampSource says which clock reading a Stamp is.
type StampSource uint8

// The sources of a stamp, from the furthest from the wire to the nearest.
const (
	StampSocket StampSource = iota
	StampEBPF
	StampHardware
)

func (s StampSource) String() string {
	return [...]string{"socket", "ebpf", "hardware"}[s]
}

// Stamp is the time at which a datagram arrived.
type Stamp struct {
	UnixNano int64
	Source   StampSource
}

// Datagram is one UDP payload. Addr is its source when received and its destination when sent.
type Datagram struct {
	Data  []byte
	Addr  netip.AddrPort
	Stamp Stamp
}

// Port sends and receives without allocating. Receive, Send and Wait may run at the same time as each
// other, but each has one caller at a time.
type Port interface {
	// Receive returns some or all of what has arrived, which may be nothing. It never blocks, and the datagrams
	// are valid until the next call.
	Receive() ([]Datagram, error)
	// Send sends the datagrams in order. One that cannot be sent is dropped, as the network might drop it,
	// and the rest still go; the first such failure is returned.
	Send(batch []Datagram) error
	// Wait parks the goroutine until Receive may have something, or until Interrupt or Close.
	Wait()
	// Interrupt ends the current Wait, or the next one if there is none. Any goroutine may call it.
	Interrupt()
	// Addr is the local address. Its IP is unspecified when the port listens on every address.
	Addr() netip.AddrPort
	Close() error
}
