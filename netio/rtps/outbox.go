package rtps

import (
	"net/netip"

	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// The outbox is sent once it holds about as much as one segmented send can carry.
const outboxBytes = 63 << 10

// destination is a participant and its address. The zero prefix means whoever is there.
type destination struct {
	prefix wire.Prefix
	addr   netip.AddrPort
}

// outbox packs submessages into datagrams that lie next to each other in one buffer.
type outbox struct {
	source wire.Prefix
	size   int
	send   func([]port.Datagram)

	buf    []byte
	sealed []port.Datagram
	start  int // of the open datagram in buf
	to     destination
}

func newOutbox(source wire.Prefix, size int, send func([]port.Datagram)) outbox {
	return outbox{
		source: source, size: size, send: send,
		buf:    make([]byte, 0, max(outboxBytes, size)),
		sealed: make([]port.Datagram, 0, 64),
	}
}

// capacity is the most that one datagram has room for.
func (o *outbox) capacity() int { return o.size - wire.HeaderSize - wire.DestinationSize }

// room makes sure that n more bytes in buf belong to a datagram for the destination.
func (o *outbox) room(to *destination, n int) {
	if len(o.buf) > o.start && len(o.buf)-o.start+n <= o.size && o.to == *to {
		return
	}
	o.seal()
	if len(o.buf)+o.size > cap(o.buf) || len(o.sealed) == cap(o.sealed) {
		o.flush()
	}
	o.to = *to
	o.buf = wire.AppendHeader(o.buf, o.source)
	if to.prefix != (wire.Prefix{}) {
		o.buf = wire.AppendDestination(o.buf, to.prefix)
	}
}

func (o *outbox) seal() {
	if len(o.buf) > o.start {
		o.sealed = append(o.sealed, port.Datagram{Data: o.buf[o.start:], Addr: o.to.addr})
		o.start = len(o.buf)
	}
}

func (o *outbox) flush() {
	if o.seal(); len(o.sealed) > 0 {
		o.send(o.sealed)
		o.buf, o.sealed, o.start = o.buf[:0], o.sealed[:0], 0
	}
}
