package sqlbusrt

import (
	"fmt"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Option changes a reader or a writer. Without any, delivery is reliable and volatile.
type Option func(*endpoint)

// endpoint is what the options make of a reader or a writer.
type endpoint struct {
	bus.Spec
	writer bool
	err    error // the first option that made no sense
}

// BestEffort gives up repairs: what the network drops is lost, and nobody is ever held up.
func BestEffort() Option { return func(e *endpoint) { e.BestEffort = true } }

// TransientLocal makes a writer keep the newest sample of each key, and a late reader ask for them.
func TransientLocal() Option { return func(e *endpoint) { e.TransientLocal = true } }

// Lossless makes Write wait for the recorder when the backlog is full, instead of dropping the oldest
// sample that is not yet durable.
func Lossless() Option {
	return func(e *endpoint) {
		e.forWriters("Lossless")
		e.Traits |= wire.Lossless
	}
}

// Backlog bounds, in bytes, what a writer keeps for slow readers and for the recorder. The default is 8 MiB,
// or room for eight samples if that is more.
func Backlog(bytes int) Option {
	return func(e *endpoint) {
		e.forWriters("Backlog")
		e.require(bytes >= 0, "Backlog(%d): the size cannot be negative", bytes)
		e.Backlog = bytes
	}
}

// Partitions puts the endpoint in DDS partitions, whose names may have the wildcards * and ?.
func Partitions(names ...string) Option { return func(e *endpoint) { e.Partitions = names } }

// TypeName sets the type's name, such as "sensors::Reading" or ROS's "sensor_msgs/msg/Imu", by which other DDS
// programs match. The default is the Go type's name.
func TypeName(name string) Option { return func(e *endpoint) { e.TypeName = name } }

// IgnoreLocal keeps a reader and a writer of the same Bus apart. Give it to both.
func IgnoreLocal() Option { return func(e *endpoint) { e.IgnoreLocal = true } }

func describe[T any](topic string, writer bool, options []Option) (bus.Spec, *cdr.Codec[T], error) {
	codec, err := cdr.NewCodec[T]()
	if err != nil {
		return bus.Spec{}, nil, err
	}
	e := endpoint{Spec: bus.Spec{Topic: topic, Type: codec.Type()}, writer: writer}
	for _, option := range options {
		option(&e)
	}
	e.require(e.Deadline == 0 || e.Spacing <= e.Deadline, "TimeFilter(%v) lets too little through for Deadline(%v)", e.Spacing, e.Deadline)
	if e.err != nil {
		return bus.Spec{}, nil, fmt.Errorf("topic %q: %w", topic, e.err)
	}
	return e.Spec, codec, nil
}
