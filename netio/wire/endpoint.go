package wire

import (
	"net/netip"
	"slices"
	"time"
)

// Traits is what one of our endpoints announces beyond standard DDS. It is zero for any other.
type Traits uint32

// The traits.
const (
	Native   Traits = 1 << iota // the endpoint is ours
	Recorder                    // a reader that stores samples and sends marks
	Lossless                    // a writer that asks recorders to slow it rather than drop samples
	AnyType                     // a reader that takes every native writer of its topic, and judges the type itself
	Internal                    // one of the bus's own topics, which are never recorded
)

// Has reports whether t includes trait.
func (t Traits) Has(trait Traits) bool { return t&trait != 0 }

// The data representations.
const (
	XCDR1 = 0
	XCDR2 = 2
)

// Site tells which site key an endpoint holds, without giving it away. It is zero for none.
type Site [8]byte

// Endpoint is what a reader or a writer announces about itself.
type Endpoint struct {
	GUID            GUID
	Topic           string
	TypeName        string
	Reliable        bool
	Partitions      []string
	Representations []uint16 // a writer uses the first; none means XCDR1
	Unicast         []netip.AddrPort
	UserData        []byte
	TypeInformation string // the hashes by which XTypes knows its type: little-endian XCDR2 without a header
	Policies

	Traits Traits
	Site   Site
	IDL    string
}

const (
	kindBestEffort  = 1
	kindReliable    = 2
	maxBlockingTime = 100 * time.Millisecond
	idlPiece        = 60000 // a parameter's length has 16 bits, so long IDL goes in several
)

// Marshal returns the announcement's payload.
func (e *Endpoint) Marshal() []byte {
	b := appendGUID(startParameters(), pidEndpointGUID, e.GUID)
	b = appendGUID(b, pidParticipantGUID, GUID{e.GUID.Prefix, ParticipantEntity})
	b = appendParameter(b, pidTopicName, text(e.Topic))
	b = appendParameter(b, pidTypeName, text(e.TypeName))
	b = appendParameter(b, pidReliability, appendDuration(kindIf(e.Reliable, kindBestEffort, kindReliable), maxBlockingTime))
	b = e.appendPolicies(b)
	b = appendLocators(b, pidUnicastLocator, e.Unicast)
	if len(e.Partitions) > 0 {
		value := number(uint32(len(e.Partitions)))
		for _, name := range e.Partitions {
			value = append(value, text(name)...)
		}
		b = appendParameter(b, pidPartition, value)
	}
	if len(e.Representations) > 0 {
		value := number(uint32(len(e.Representations)))
		for _, id := range e.Representations {
			value = le.AppendUint16(value, id)
		}
		b = appendParameter(b, pidRepresentation, value)
	}
	if len(e.UserData) > 0 {
		b = appendParameter(b, pidUserData, octets(e.UserData))
	}
	b = appendParameter(b, pidTraits, number(uint32(e.Traits)))
	b = appendParameter(b, pidSite, e.Site[:])
	for piece := range slices.Chunk([]byte(e.IDL), idlPiece) {
		b = appendParameter(b, pidIDL, octets(piece))
	}
	return appendParameter(b, pidSentinel, nil)
}

// ParseEndpoint reads a writer's or a reader's announcement; the two differ in their default reliability.
// The result shares no memory with the payload.
func ParseEndpoint(payload []byte, writer bool) (*Endpoint, error) {
	e := &Endpoint{Reliable: writer}
	var idl []byte
	list := openParameters(payload)
	for list.next() {
		switch list.id {
		case pidEndpointGUID:
			e.GUID = list.guid()
		case pidTopicName:
			e.Topic = list.text()
		case pidTypeName:
			e.TypeName = list.text()
		case pidReliability:
			e.Reliable = list.number() >= kindReliable
		case pidTypeInformation:
			if !list.big {
				e.TypeInformation = string(list.value)
			}
		case pidUnicastLocator:
			e.Unicast = list.locator(e.Unicast)
		case pidPartition:
			for count, i := list.number(), uint32(0); list.more(count, i); i++ {
				e.Partitions = append(e.Partitions, list.text())
			}
		case pidRepresentation:
			for count, i := list.number(), uint32(0); list.more(count, i); i++ {
				e.Representations = append(e.Representations, list.uint16(list.take(2)))
			}
		case pidUserData:
			e.UserData = list.copyOfOctets()
		case pidTraits:
			e.Traits = Traits(list.number())
		case pidSite:
			e.Site = Site(list.take(len(e.Site)))
		case pidIDL:
			idl = append(idl, list.octets()...)
		default:
			e.parsePolicy(&list)
		}
	}
	if list.err != nil || e.GUID == (GUID{}) || e.Topic == "" {
		return nil, ErrMalformed
	}
	e.IDL = string(idl)
	return e, nil
}

// Subject returns the participant or endpoint whose end a discovery sample announces. Peers name it by key
// hash, by a serialised key, or both.
func (d *Data) Subject() (GUID, bool) {
	if d.KeyHash != nil {
		return GUIDFrom([16]byte(d.KeyHash)), true
	}
	var subject GUID
	for list := openParameters(d.Payload); list.next(); {
		if list.id == pidEndpointGUID || list.id == pidParticipantGUID && subject == (GUID{}) {
			subject = list.guid()
		}
	}
	return subject, subject != GUID{}
}
