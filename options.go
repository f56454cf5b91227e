package sqlbusrt

import (
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Option changes a reader or a writer. Without any, delivery is reliable and volatile.
type Option func(*bus.Spec)

// BestEffort gives up repairs: what the network drops is lost, and nobody is ever held up.
func BestEffort() Option { return func(s *bus.Spec) { s.BestEffort = true } }

// TransientLocal makes a writer keep the newest sample of each key, and a late reader ask for them.
func TransientLocal() Option { return func(s *bus.Spec) { s.TransientLocal = true } }

// Lossless makes Write wait for the recorder when the backlog is full, instead of dropping the oldest
// sample that is not yet durable.
func Lossless() Option { return func(s *bus.Spec) { s.Traits |= wire.Lossless } }

// Backlog bounds, in bytes, what a writer keeps for slow readers and for the recorder. The default is 8 MiB,
// or room for eight samples if that is more.
func Backlog(bytes int) Option { return func(s *bus.Spec) { s.Backlog = bytes } }

// Partitions puts the endpoint in DDS partitions, whose names may have the wildcards * and ?.
func Partitions(names ...string) Option { return func(s *bus.Spec) { s.Partitions = names } }

// TypeName sets the type's name, such as "sensors::Reading", by which other DDS programs match. The default is
// the Go type's name.
func TypeName(name string) Option { return func(s *bus.Spec) { s.TypeName = name } }

// IgnoreLocal keeps a reader and a writer of the same Bus apart. Give it to both.
func IgnoreLocal() Option { return func(s *bus.Spec) { s.IgnoreLocal = true } }

func describe[T any](topic string, options []Option) (bus.Spec, *cdr.Codec[T], error) {
	codec, err := cdr.NewCodec[T]()
	if err != nil {
		return bus.Spec{}, nil, err
	}
	spec := bus.Spec{Topic: topic, Type: codec.Type()}
	for _, option := range options {
		option(&spec)
	}
	return spec, codec, nil
}
