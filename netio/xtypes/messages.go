package xtypes

import (
	"encoding/hex"
	"fmt"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	getTypes = 0x018252d3 // the operation

	// The ids of members of mutable structs.
	memberComplete = 0x1002
	memberTypeIDs  = 0x0c536065
	memberTypes    = 0x02804ad1

	// Encapsulations; one more is little-endian.
	plainCDR2     = 0x06
	delimitedCDR2 = 0x08
)

// TypeID names the complete type that an endpoint announces, in lower-case hex, or is empty if it announces none.
func TypeID(e *wire.Endpoint) string {
	root, _ := announced(e)
	return root.id()
}

func (n name) id() string {
	switch n.kind {
	case kindComplete:
		return hex.EncodeToString(n.hash[:])
	case kindComponent:
		return fmt.Sprintf("%x%08x", n.hash[:], n.index)
	}
	return ""
}

// announced reads an endpoint's TypeInformation: its type, and any of the types within it.
func announced(e *wire.Endpoint) (root name, within []hash) {
	s := newStream([]byte(e.TypeInformation), false)
	s.member(memberComplete, func() {
		s.delimited(func() {
			if s.delimited(func() { root = s.name() }); s.err != nil {
				root = name{}
			}
			s.uint32() // how many there are, listed or not
			s.list(func() {
				if n := s.name(); n.kind == kindComplete && s.err == nil {
					within = append(within, n.hash)
				}
			})
		})
	})
	return root, within
}

// marshalRequest returns a call of getTypes. Fast DDS ignores one that does not name it as the server.
func marshalRequest(client, server wire.Prefix, number uint32, wanted []hash) []byte {
	writer := wire.GUID{Prefix: client, Entity: wire.TypeRequestWriter}.Bytes()
	instance := "dds.builtin.TOS." + wire.GUID{Prefix: server, Entity: wire.ParticipantEntity}.String() + "\x00"
	ids := le.AppendUint32(nil, uint32(len(wanted)))
	for _, h := range wanted {
		ids = append(append(ids, kindComplete), h[:]...)
	}
	arguments := appendSized(le.AppendUint32(nil, lengthFollows<<lengthCodeShift|memberTypeIDs), appendSized(nil, ids))
	call := appendSized(le.AppendUint32(nil, getTypes), arguments)

	b := append([]byte{0, plainCDR2 + 1, 0, 0}, writer[:]...)
	b = le.AppendUint32(le.AppendUint32(b, 0), number)
	b = appendSized(appendSized(b, []byte(instance)), call)
	b[3] = byte(-len(b) & 3) // the header counts the padding at the end
	return aligned(b)
}

func aligned(b []byte) []byte { return append(b, make([]byte, -len(b)&3)...) }

func appendSized(b, value []byte) []byte {
	return append(le.AppendUint32(aligned(b), uint32(len(value))), value...)
}

// parseReply calls found for each complete TypeObject in a reply, and returns the number of the request that it
// answers. Whose request that was cannot be told: Cyclone 0.10 puts its own GUID there.
func parseReply(payload []byte, found func(h hash, data []byte, big bool)) (number uint32, err error) {
	if len(payload) < 4 {
		return 0, errMalformed
	}
	s := newStream(payload[4:], payload[1]&1 == 0)
	read := func() {
		s.take(16)
		s.uint32()
		number = s.uint32()
		s.expect(0, "it reports the exception")
		s.delimited(func() {
			s.expect(getTypes, "it answers the operation")
			s.delimited(func() {
				s.expect(0, "it reports the error")
				s.member(memberTypes, func() { s.sequence(func() { s.pair(found) }) })
			})
		})
	}
	switch encoding := payload[1] &^ 1; encoding {
	case plainCDR2:
		read()
	case delimitedCDR2: // the specification leaves the reply appendable by default
		s.delimited(read)
	default:
		s.fail(fmt.Errorf("it has the encoding %#02x, not XCDR2", encoding))
	}
	return number, s.err
}

func (s *stream) expect(wanted uint32, otherwise string) {
	if got := s.uint32(); got != wanted {
		s.fail(fmt.Errorf("%s %d", otherwise, got))
	}
}

// pair reads an identifier and its object.
func (s *stream) pair(found func(h hash, data []byte, big bool)) {
	n, size := s.name(), s.uint32()
	start := s.at - 4
	if s.take(size); s.err == nil && n.kind == kindComplete {
		found(n.hash, s.data[start:s.at], s.big)
	}
}
