package rtps

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Compatible reports whether a writer and a reader of one topic match.
func Compatible(writer, reader *wire.Endpoint) bool {
	if writer.Traits.Has(wire.Native) && reader.Traits.Has(wire.Recorder) {
		// Just one of a recorder's readers takes each of our writers, so that the samples travel once.
		return ClassOf(writer) == ClassOf(reader)
	}
	return len(Obstacles(writer, reader)) == 0
}

// Obstacle is something in which a writer does not offer what a reader asks for.
type Obstacle struct {
	Policy         string
	Writer, Reader any
}

// Obstacles lists all that keeps a writer and a reader of one topic apart.
func Obstacles(w, r *wire.Endpoint) (list []Obstacle) {
	check := func(met bool, policy string, offered, asked any) {
		if !met {
			list = append(list, Obstacle{policy, offered, asked})
		}
	}
	ours := w.Traits.Has(wire.Native) && r.Traits.Has(wire.AnyType)
	everywhere := ours && slices.Contains(r.Partitions, "*") // which for DDS would not cover another pattern
	check(everywhere || sharePartition(w.Partitions, r.Partitions), "partition", partitions(w.Partitions), partitions(r.Partitions))
	if ours {
		return list
	}
	either := func(is bool, yes, no string) string {
		if is {
			return yes
		}
		return no
	}
	keyed := func(e *wire.Endpoint) string { return either(e.GUID.Entity.Keyed(), "keyed", "without a key") }
	ownership := func(e *wire.Endpoint) string { return either(e.Exclusive, "exclusive", "shared") }
	check(w.TypeName == r.TypeName, "type", w.TypeName, r.TypeName)
	check(keyed(w) == keyed(r), "key", keyed(w), keyed(r))
	check(w.Reliable || !r.Reliable, "reliability", "best effort", "reliable")
	check(w.Durability >= r.Durability, "durability", durabilities[w.Durability], durabilities[r.Durability])
	check(limitOf(w.Deadline) <= limitOf(r.Deadline), "deadline", limitOf(w.Deadline), limitOf(r.Deadline))
	check(w.Liveliness >= r.Liveliness, "liveliness", livelinesses[w.Liveliness], livelinesses[r.Liveliness])
	check(limitOf(w.Lease) <= limitOf(r.Lease), "liveliness lease", limitOf(w.Lease), limitOf(r.Lease))
	check(w.Exclusive == r.Exclusive, "ownership", ownership(w), ownership(r))
	check(w.LatencyBudget <= r.LatencyBudget, "latency budget", limit(w.LatencyBudget), limit(r.LatencyBudget))
	check(w.BySourceTime || !r.BySourceTime, "destination order", "by reception", "by source time")
	check(w.Scope >= r.Scope && (w.Coherent || !r.Coherent) && (w.Ordered || !r.Ordered), "presentation", presentation(w), presentation(r))
	check(slices.Contains(representations(r), representations(w)[0]), "representation", encodings(representations(w)[:1]), encodings(representations(r)))
	return list
}

var (
	durabilities = [...]string{"volatile", "transient-local", "transient", "persistent"}
	livelinesses = [...]string{"automatic", "manual by participant", "manual by topic"}
)

// limit is a duration that may be infinite.
type limit time.Duration

func limitOf(policy time.Duration) limit { return limit(cmp.Or(policy, wire.Forever)) }

func (l limit) String() string {
	if time.Duration(l) == wire.Forever {
		return "unlimited"
	}
	return time.Duration(l).String()
}

func presentation(e *wire.Endpoint) string {
	text := [...]string{"by instance", "by topic", "by group"}[min(e.Scope, 2)]
	if e.Coherent {
		text += " and coherent"
	}
	if e.Ordered {
		text += " and ordered"
	}
	return text
}

func encodings(ids []uint16) (text string) {
	for i, id := range ids {
		if i > 0 {
			text += " or "
		}
		text += cmp.Or(map[uint16]string{wire.XCDR1: "XCDR1", wire.XCDR2: "XCDR2"}[id], fmt.Sprint(id))
	}
	return text
}

// sameMatches reports whether a new announcement of an endpoint leaves its matches as they are. A changed
// deadline or latency budget is not held against a match, since ending that would lose samples.
func sameMatches(before, after *wire.Endpoint) bool {
	return slices.Equal(before.Partitions, after.Partitions)
}

func representations(e *wire.Endpoint) []uint16 {
	if len(e.Representations) == 0 {
		return []uint16{wire.XCDR1}
	}
	return e.Representations
}
