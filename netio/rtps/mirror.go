package rtps

import (
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Class is what decides which readers can match a writer. Writers of one class can share a mirror.
type Class struct {
	Topic, TypeName, Partitions         string
	Keyed, Reliable, Latched, Exclusive bool
}

// ClassOf returns the endpoint's Class, which for a mirror is that of its writers.
func ClassOf(e *wire.Endpoint) Class {
	names := strings.Join(withExamples(e.Partitions), "\x00")
	return Class{e.Topic, e.TypeName, names, e.GUID.Entity.Keyed(), e.Reliable, e.Latched(), e.Exclusive}
}

// MirrorOf returns a reader that gets all that the writer offers, and asks nothing of its other policies.
func MirrorOf(writer *wire.Endpoint) (*wire.Endpoint, Options) {
	return &wire.Endpoint{
		Topic: writer.Topic, TypeName: writer.TypeName, Partitions: withExamples(writer.Partitions), Reliable: writer.Reliable,
		Policies: wire.Policies{
			Durability: min(writer.Durability, wire.TransientLocal), Exclusive: writer.Exclusive, LatencyBudget: wire.Forever,
		},
		Representations: []uint16{wire.XCDR1, wire.XCDR2}, Traits: wire.Native,
	}, Options{Keyed: writer.GUID.Entity.Keyed()}
}
