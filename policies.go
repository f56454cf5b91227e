package sqlbusrt

import (
	"fmt"
	"math"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// KeepLast keeps only the newest depth samples of each key. A writer then never waits for a slow reader, and
// with TransientLocal gives a late reader that many. A reader then never holds a writer up.
func KeepLast(depth int) Option {
	return func(e *endpoint) {
		e.Depth = depth
		e.require(depth > 0 && depth <= math.MaxInt32, "KeepLast(%d): the depth must be from 1 to %d", depth, math.MaxInt32)
	}
}

// Deadline is a writer's promise, or a reader's demand, of a sample of each key at least once a period. Both
// count the misses in their Stats.
func Deadline(period time.Duration) Option {
	return func(e *endpoint) { e.Deadline = e.limit("Deadline", period) }
}

// LivelinessKind says what shows that a writer is alive.
type LivelinessKind uint8

// The kinds of liveliness, each stricter than the one before.
const (
	Automatic           = LivelinessKind(wire.Automatic)           // its program is running
	ManualByParticipant = LivelinessKind(wire.ManualByParticipant) // any writer of its Bus writes or asserts
	ManualByTopic       = LivelinessKind(wire.ManualByTopic)       // it writes or asserts
)

// Liveliness is a writer's promise, or a reader's demand, of a sign of life at least once a lease.
func Liveliness(kind LivelinessKind, lease time.Duration) Option {
	return func(e *endpoint) {
		e.require(kind <= ManualByTopic, "Liveliness: %d is not Automatic, ManualByParticipant or ManualByTopic", kind)
		e.Liveliness, e.Lease = wire.Liveliness(kind), e.limit("Liveliness", lease)
	}
}

// Lifespan makes a writer's samples expire that long after their source time. No reader gets an expired one.
func Lifespan(span time.Duration) Option {
	return func(e *endpoint) {
		e.forWriters("Lifespan")
		e.Lifespan = e.limit("Lifespan", span)
	}
}

// Exclusive makes a reader take each key from just the strongest live writer. A reader has no strength of
// its own, and passes 0.
func Exclusive(strength int32) Option {
	return func(e *endpoint) {
		e.require(e.writer || strength == 0, "Exclusive(%d): only writers have a strength, so give a reader Exclusive(0)", strength)
		e.Exclusive, e.Strength = true, strength
	}
}

// TimeFilter makes a reader take at most one sample of each key in every period.
func TimeFilter(period time.Duration) Option {
	return func(e *endpoint) {
		e.forReaders("TimeFilter")
		e.Spacing = e.limit("TimeFilter", period)
	}
}

// Changes makes a reader also return samples whose Change is not Written.
func Changes() Option {
	return func(e *endpoint) {
		e.forReaders("Changes")
		e.Changes = true
	}
}

func (e *endpoint) require(holds bool, format string, args ...any) {
	if !holds && e.err == nil {
		e.err = fmt.Errorf(format, args...)
	}
}

func (e *endpoint) forWriters(option string) {
	e.require(e.writer, "%s is an option for writers, not readers", option)
}

func (e *endpoint) forReaders(option string) {
	e.require(!e.writer, "%s is an option for readers, not writers", option)
}

// limit converts a duration for wire.Policies, in which zero stands for one too long for RTPS to carry.
func (e *endpoint) limit(option string, d time.Duration) time.Duration {
	e.require(d > 0, "%s: the duration must be positive, not %v", option, d)
	if d > wire.MaxDuration {
		return 0
	}
	return d
}
