package rtps

import (
	"path"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Compatible reports whether a writer and a reader of one topic match: the writer must offer at least
// what the reader asks for.
func Compatible(writer, reader *wire.Endpoint) bool {
	if !sharePartition(writer.Partitions, reader.Partitions) {
		return false
	}
	if writer.Traits.Has(wire.Native) && reader.Traits.Has(wire.Recorder) {
		// Just one of a recorder's readers takes each of our writers, so that the samples travel once.
		return ClassOf(writer) == ClassOf(reader)
	}
	if writer.Traits.Has(wire.Native) && reader.Traits.Has(wire.AnyType) {
		return true
	}
	sameType := writer.TypeName == reader.TypeName && writer.GUID.Entity.Keyed() == reader.GUID.Entity.Keyed()
	return sameType && writer.Exclusive == reader.Exclusive &&
		(writer.Reliable || !reader.Reliable) &&
		writer.Durability >= reader.Durability &&
		slices.Contains(representations(reader), representations(writer)[0])
}

// Class is what decides which readers can match a writer. Writers of one class can share a mirror.
type Class struct {
	Topic, TypeName, Partitions                string
	Keyed, Reliable, TransientLocal, Exclusive bool
}

// ClassOf returns the endpoint's Class.
func ClassOf(e *wire.Endpoint) Class {
	partitions := strings.Join(e.Partitions, "\x00")
	return Class{e.Topic, e.TypeName, partitions, e.GUID.Entity.Keyed(), e.Reliable, e.Latched(), e.Exclusive}
}

// MirrorOf returns a reader that asks for exactly what the writer offers.
func MirrorOf(writer *wire.Endpoint) (*wire.Endpoint, Options) {
	return &wire.Endpoint{
		Topic: writer.Topic, TypeName: writer.TypeName, Partitions: writer.Partitions,
		Reliable: writer.Reliable, Policies: wire.Policies{Durability: min(writer.Durability, wire.TransientLocal), Exclusive: writer.Exclusive},
		Representations: []uint16{wire.XCDR1, wire.XCDR2}, Traits: wire.Native,
	}, Options{Keyed: writer.GUID.Entity.Keyed()}
}

// sameMatches reports whether a new announcement of an endpoint leaves its matches as they are. Of the
// policies that we match on, only the partitions may change.
func sameMatches(before, after *wire.Endpoint) bool {
	return slices.Equal(before.Partitions, after.Partitions)
}

func representations(e *wire.Endpoint) []uint16 {
	if len(e.Representations) == 0 {
		return []uint16{wire.XCDR1}
	}
	return e.Representations
}

func sharePartition(a, b []string) bool {
	orDefault := func(names []string) []string {
		if len(names) == 0 {
			return []string{""}
		}
		return names
	}
	for _, x := range orDefault(a) {
		if slices.ContainsFunc(orDefault(b), func(y string) bool { return x == y || covers(x, y) || covers(y, x) }) {
			return true
		}
	}
	return false
}

// covers matches a partition name against a pattern. DDS never matches two patterns with each other, and
// gives "/" no meaning.
func covers(pattern, name string) bool {
	const wildcards = "*?["
	if !strings.ContainsAny(pattern, wildcards) || strings.ContainsAny(name, wildcards) {
		return false
	}
	flat := strings.NewReplacer("/", "\x00")
	matched, err := path.Match(flat.Replace(pattern), flat.Replace(name))
	return matched && err == nil
}
