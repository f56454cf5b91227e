package bus

import (
	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Follows reports whether a reader is Follow's, and so gets the samples even of writers that it does not match.
func Follows(reader *wire.Endpoint) bool { return string(reader.UserData) == followMark }

const followMark = "sqlbus follow"

// Follow returns a reader of everything on a topic, whatever each writer's type, partition and policies.
// It takes over the participant's OnRemote.
//
// Our own writers match it from their first sample. For any other it announces a mirror once it has seen them,
// and tells foreign, with the bus locked.
func (b *Bus) Follow(topic string, bestEffort bool, foreign func(writer *rtps.Remote)) (*Reader, error) {
	spec := Spec{Topic: topic, BestEffort: bestEffort, TransientLocal: true, Partitions: []string{"*"}, Traits: wire.AnyType, UserData: []byte(followMark)}
	r, err := b.NewReader(spec)
	if err != nil {
		return nil, err
	}
	mirrored := map[rtps.Class]bool{}
	mirror := func(writer *rtps.Remote, present bool) {
		class := rtps.ClassOf(writer.Endpoint)
		if !present || !writer.Writer || configs.ShownTopic(writer.Topic) != configs.ShownTopic(topic) || writer.Traits.Has(wire.Native) {
			return
		}
		if foreign(writer); !mirrored[class] {
			mirrored[class] = true
			endpoint, options := rtps.MirrorOf(writer.Endpoint)
			endpoint.Reliable, endpoint.Traits = endpoint.Reliable && !bestEffort, endpoint.Traits|wire.Internal
			r.attach(endpoint, options, func(w *rtps.Remote) bool { return !w.Traits.Has(wire.Native) && rtps.ClassOf(w.Endpoint) == class })
		}
	}
	b.Do(func(p *rtps.Participant) {
		p.OnRemote = mirror
		for remote := range p.Remotes() {
			mirror(remote, true)
		}
	})
	return r, nil
}
