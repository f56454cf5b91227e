package wire

// Kind is a submessage's id.
type Kind uint8

// The submessages that Message yields. It skips all others.
const (
	KindAckNack   Kind = 0x06
	KindHeartbeat Kind = 0x07
	KindGap       Kind = 0x08
	KindNackFrag  Kind = 0x12
	KindData      Kind = 0x15
	KindDataFrag  Kind = 0x16
	KindMark      Kind = 0xb5 // ours, in the range left to vendors

	kindPad         Kind = 0x01
	kindTimestamp   Kind = 0x09
	kindSource      Kind = 0x0c
	kindDestination Kind = 0x0e
)

// Sizes on the wire.
const (
	HeaderSize      = 20
	DestinationSize = 16
	TimestampSize   = 12
)

const (
	flagLittleEndian = 0x01
	flagNoTimestamp  = 0x02

	magic = "RTPS"
)

// Version 2.1 is all that we use, and every peer accepts it. Vendor 00.00 gets peers' standard behaviour.
var versionAndVendor = [4]byte{2, 1, 0, 0}

// AppendHeader starts a message.
func AppendHeader(b []byte, source Prefix) []byte {
	return append(append(append(b, magic...), versionAndVendor[:]...), source[:]...)
}

// AppendDestination addresses the submessages that follow to one participant.
func AppendDestination(b []byte, to Prefix) []byte {
	return append(appendSubmessageHeader(b, kindDestination, 0, len(to)), to[:]...)
}

// AppendTimestamp gives the source time, in nanoseconds since 1970, of the samples that follow.
func AppendTimestamp(b []byte, ns int64) []byte {
	return appendTime(appendSubmessageHeader(b, kindTimestamp, 0, 8), ns)
}

func appendSubmessageHeader(b []byte, kind Kind, flags byte, length int) []byte {
	return le.AppendUint32(b, uint32(kind)|uint32(flags|flagLittleEndian)<<8|uint32(length)<<16)
}

// closeLength fills in the length of the submessage or parameter whose four-byte header is at start.
func closeLength(b []byte, start int) []byte {
	le.PutUint16(b[start+2:], uint16(len(b)-start-4))
	return b
}

// Message walks through a datagram. Source, Destination and Time are the context of the current submessage.
type Message struct {
	Source      Prefix
	Destination Prefix // zero when addressed to everyone
	Time        int64  // nanoseconds since 1970, or NoTime
	Kind        Kind
	Err         error // why Next stopped early

	order
	flags byte
	body  []byte
	rest  []byte
}

// Reset starts on a datagram.
func (m *Message) Reset(datagram []byte) {
	*m = Message{Time: NoTime}
	if len(datagram) < HeaderSize || string(datagram[:4]) != magic || datagram[4] != versionAndVendor[0] {
		m.Err = ErrMalformed
		return
	}
	m.Source, m.rest = Prefix(datagram[8:]), datagram[HeaderSize:]
}

// Next moves to the next submessage that a reader or writer acts on.
func (m *Message) Next() bool {
	for len(m.rest) > 0 && m.split() {
		switch m.Kind {
		case KindData, KindDataFrag, KindHeartbeat, KindAckNack, KindGap, KindNackFrag, KindMark:
			return true
		case kindTimestamp:
			if m.flags&flagNoTimestamp != 0 {
				m.Time = NoTime
			} else if m.has(8) {
				m.Time = m.time(m.body)
			}
		case kindDestination:
			if m.has(len(Prefix{})) {
				m.Destination = Prefix(m.body)
			}
		case kindSource:
			if m.has(HeaderSize) {
				m.Source, m.Time = Prefix(m.body[8:]), NoTime
			}
		}
	}
	return false
}

func (m *Message) split() bool {
	b := m.rest
	if len(b) < 4 {
		return m.fail()
	}
	m.Kind, m.flags, m.big = Kind(b[0]), b[1], b[1]&flagLittleEndian == 0
	end := 4 + int(m.uint16(b[2:]))
	if end == 4 && m.Kind != kindPad && m.Kind != kindTimestamp {
		end = len(b)
	}
	if end > len(b) {
		return m.fail()
	}
	m.body, m.rest = b[4:end], b[end:]
	return true
}

func (m *Message) has(n int) bool { return len(m.body) >= n || m.fail() }

// fail discards the rest of the message, as RTPS asks after an invalid submessage.
func (m *Message) fail() bool {
	m.Err, m.rest = ErrMalformed, nil
	return false
}
