package wire

import (
	"net/netip"
	"time"
)

// The bits of Participant.Builtins: which discovery endpoints a participant has.
const (
	HasParticipantWriter = 1 << iota
	HasParticipantReader
	HasPublicationsWriter
	HasPublicationsReader
	HasSubscriptionsWriter
	HasSubscriptionsReader
)

// The same for the writer liveliness protocol.
const (
	HasLivelinessWriter = 1 << (10 + iota)
	HasLivelinessReader
)

// The same for XTypes' TypeLookup service.
const (
	HasTypeRequestWriter = 1 << (12 + iota)
	HasTypeRequestReader
	HasTypeReplyWriter
	HasTypeReplyReader
)

// UnknownDomain is the domain of a participant that does not announce one.
const UnknownDomain = -1

const defaultLease = 100 * time.Second

// Participant is what a participant announces about itself.
type Participant struct {
	Prefix      Prefix
	Domain      int
	Builtins    uint32
	Lease       time.Duration
	Metatraffic []netip.AddrPort // where it takes discovery
	Unicast     []netip.AddrPort // where it takes user data
	UserData    []byte
}

// Marshal returns the announcement's payload.
func (p *Participant) Marshal() []byte {
	b := appendParameter(startParameters(), pidProtocolVersion, versionAndVendor[:2])
	b = appendParameter(b, pidVendor, versionAndVendor[2:])
	b = appendGUID(b, pidParticipantGUID, GUID{p.Prefix, ParticipantEntity})
	b = appendParameter(b, pidDomain, number(uint32(p.Domain)))
	b = appendParameter(b, pidBuiltinEndpoints, number(p.Builtins))
	b = appendParameter(b, pidLease, appendDuration(nil, p.Lease))
	b = appendLocators(b, pidMetatrafficUnicast, p.Metatraffic)
	b = appendLocators(b, pidDefaultUnicast, p.Unicast)
	if len(p.UserData) > 0 {
		b = appendParameter(b, pidUserData, octets(p.UserData))
	}
	return appendParameter(b, pidSentinel, nil)
}

// ParseParticipant reads an announcement. The result shares no memory with the payload.
func ParseParticipant(payload []byte) (*Participant, error) {
	p := &Participant{Domain: UnknownDomain, Lease: defaultLease}
	list := openParameters(payload)
	for list.next() {
		switch list.id {
		case pidParticipantGUID:
			p.Prefix = list.guid().Prefix
		case pidDomain:
			p.Domain = int(list.number())
		case pidBuiltinEndpoints:
			p.Builtins = list.number()
		case pidLease:
			p.Lease = list.span()
		case pidMetatrafficUnicast:
			p.Metatraffic = list.locator(p.Metatraffic)
		case pidDefaultUnicast:
			p.Unicast = list.locator(p.Unicast)
		case pidUserData:
			p.UserData = list.copyOfOctets()
		}
	}
	if list.err != nil || p.Prefix == (Prefix{}) {
		return nil, ErrMalformed
	}
	return p, nil
}
