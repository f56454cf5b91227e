// Package wire encodes and decodes RTPS 2.x messages. Encoders append to a buffer and write little-endian;
// decoders take either byte order, never allocate for user data, and return slices of their input.
package wire

import (
	"encoding/binary"
	"encoding/hex"
)

// Prefix names a participant.
type Prefix [12]byte

func (p Prefix) String() string { return hex.EncodeToString(p[:]) }

// EntityID names a reader or writer within its participant. Its lowest byte is the entity's kind.
type EntityID uint32

// The entities that discovery uses.
const (
	AnyEntity           EntityID = 0
	ParticipantEntity   EntityID = 0x000001c1
	PublicationsWriter  EntityID = 0x000003c2
	PublicationsReader  EntityID = 0x000003c7
	SubscriptionsWriter EntityID = 0x000004c2
	SubscriptionsReader EntityID = 0x000004c7
	ParticipantWriter   EntityID = 0x000100c2
	LivelinessWriter    EntityID = 0x000200c2 // of participant messages
	LivelinessReader    EntityID = 0x000200c7

	TypeRequestWriter EntityID = 0x000300c3
	TypeRequestReader EntityID = 0x000300c4
	TypeReplyWriter   EntityID = 0x000301c3
	TypeReplyReader   EntityID = 0x000301c4
)

const (
	kindKeyedWriter = 0x02
	kindWriter      = 0x03
	kindReader      = 0x04
	kindKeyedReader = 0x07
	kindOrigin      = 0xc0 // set for built-in and vendor entities
)

// WriterID returns the id of a participant's nth user entity, as a writer.
func WriterID(n uint32, keyed bool) EntityID {
	if keyed {
		return EntityID(n<<8 | kindKeyedWriter)
	}
	return EntityID(n<<8 | kindWriter)
}

// ReaderID returns the id of a participant's nth user entity, as a reader.
func ReaderID(n uint32, keyed bool) EntityID {
	if keyed {
		return EntityID(n<<8 | kindKeyedReader)
	}
	return EntityID(n<<8 | kindReader)
}

// Keyed reports whether the entity's topic has a key.
func (e EntityID) Keyed() bool {
	kind := byte(e) &^ kindOrigin
	return kind == kindKeyedWriter || kind == kindKeyedReader
}

// User reports whether an application made the entity, and not the protocol or a vendor's library.
func (e EntityID) User() bool { return e&kindOrigin == 0 }

// GUID names an entity on the whole bus.
type GUID struct {
	Prefix Prefix
	Entity EntityID
}

// GUIDFrom reads a GUID as Bytes wrote it.
func GUIDFrom(b [16]byte) GUID {
	return GUID{Prefix(b[:12]), entityAt(b[12:])}
}

// Bytes returns the GUID as it is on the wire.
func (g GUID) Bytes() (b [16]byte) {
	g.Put(&b)
	return b
}

// Put is Bytes without the copy of the result.
func (g *GUID) Put(b *[16]byte) {
	copy(b[:], g.Prefix[:])
	binary.BigEndian.PutUint32(b[12:], uint32(g.Entity))
}

func (g GUID) String() string {
	b := g.Bytes()
	return hex.EncodeToString(b[:])
}

func entityAt(b []byte) EntityID { return EntityID(binary.BigEndian.Uint32(b)) }

// Route is the pair of entities that most submessages start with.
type Route struct {
	Reader, Writer EntityID
}

func routeAt(b []byte) Route { return Route{entityAt(b), entityAt(b[4:])} }

func (r Route) append(b []byte) []byte {
	return binary.BigEndian.AppendUint64(b, uint64(r.Reader)<<32|uint64(r.Writer))
}
