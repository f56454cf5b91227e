package wire

import (
	"cmp"
	"time"
)

// Durability says what a late reader gets. Each offers all that those before it do.
type Durability uint32

// The durabilities.
const (
	Volatile Durability = iota
	TransientLocal
	Transient
	Persistent
)

// Liveliness says what shows that a writer is alive. Each is stricter than those before it.
type Liveliness uint32

// The kinds of liveliness.
const (
	Automatic Liveliness = iota
	ManualByParticipant
	ManualByTopic
)

// Policies are an endpoint's qualities of service, but for reliability, whose default depends on the kind of
// endpoint. The zero value is DDS's default, and a duration of zero sets no limit.
type Policies struct {
	Durability Durability
	Deadline   time.Duration
	Liveliness Liveliness
	Lease      time.Duration // of liveliness
	Exclusive  bool          // ownership
	Depth      int           // of the history of each instance, or 0 to keep all

	Strength int32         // writers
	Lifespan time.Duration // writers
	Spacing  time.Duration // readers: the time-based filter

	// Ours never set these, and only need them to tell whether another stack's endpoint matches.
	LatencyBudget     time.Duration
	BySourceTime      bool   // destination order
	Scope             uint32 // of presentation: instance, topic or group
	Coherent, Ordered bool
}

// Latched reports whether a late reader gets, or asks for, earlier samples.
func (p *Policies) Latched() bool { return p.Durability > Volatile }

const kindKeepLast = 0

func kindIf(set bool, otherwise, kind uint32) []byte {
	if set {
		return number(kind)
	}
	return number(otherwise)
}

func (p *Policies) appendPolicies(b []byte) []byte {
	b = appendParameter(b, pidDurability, number(uint32(p.Durability)))
	b = appendParameter(b, pidOwnership, kindIf(p.Exclusive, 0, 1))
	if p.Liveliness != Automatic || p.Lease != 0 {
		b = appendParameter(b, pidLiveliness, appendDuration(number(uint32(p.Liveliness)), cmp.Or(p.Lease, Forever)))
	}
	if p.Depth != 0 {
		b = appendParameter(b, pidHistory, le.AppendUint32(number(kindKeepLast), uint32(p.Depth)))
	}
	if p.Strength != 0 {
		b = appendParameter(b, pidStrength, number(uint32(p.Strength)))
	}
	for _, span := range [...]struct {
		id    uint16
		value time.Duration
	}{{pidDeadline, p.Deadline}, {pidLifespan, p.Lifespan}, {pidTimeFilter, p.Spacing}, {pidLatencyBudget, p.LatencyBudget}} {
		if span.value != 0 {
			b = appendParameter(b, span.id, appendDuration(nil, span.value))
		}
	}
	return b
}

// parsePolicy takes the list's current parameter, if that is a policy.
func (p *Policies) parsePolicy(list *parameters) {
	switch list.id {
	case pidDurability:
		p.Durability = min(Durability(list.number()), Persistent)
	case pidDeadline:
		p.Deadline = list.limit()
	case pidLiveliness:
		p.Liveliness, p.Lease = min(Liveliness(list.number()), ManualByTopic), list.limit()
	case pidOwnership:
		p.Exclusive = list.number() > 0
	case pidHistory:
		if kind, depth := list.number(), int32(list.number()); kind == kindKeepLast {
			p.Depth = int(max(depth, 0))
		}
	case pidStrength:
		p.Strength = int32(list.number())
	case pidLifespan:
		p.Lifespan = list.limit()
	case pidTimeFilter:
		p.Spacing = list.span()
	case pidLatencyBudget:
		p.LatencyBudget = list.span()
	case pidDestinationOrder:
		p.BySourceTime = list.number() > 0
	case pidPresentation:
		p.Scope, p.Coherent, p.Ordered = list.number(), list.take(1)[0] != 0, list.take(1)[0] != 0
	}
}

// limit reads a duration whose default is infinite.
func (p *parameters) limit() time.Duration {
	if span := p.span(); span != Forever {
		return max(span, 1)
	}
	return 0
}
