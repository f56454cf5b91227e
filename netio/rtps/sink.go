package rtps

import (
	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Sample is what a reader gets. Its slices are valid only during Deliver.
type Sample struct {
	Seq     wire.Seq
	Time    int64 // at the source, or wire.NoTime
	Stamp   port.Stamp
	Payload []byte
	Gone    bool // not data: the end of an instance
	End     wire.End
	Whole   bool // Payload has all fields, not just the key
	KeyHash []byte
}

// Cause is why samples were not delivered.
type Cause uint8

// The causes.
const (
	BeforeMatch   Cause = iota + 1 // written before the reader was known
	Network                        // best effort, and they did not arrive
	WriterDropped                  // the writer no longer had them when asked
	WriterLeft                     // the match ended before they arrived
	TooLarge                       // over MaxSampleSize
)

// Sink takes one writer's samples. Each sequence number is either delivered or lost, once, in order.
type Sink interface {
	// Deliver returns false when there is no room. The sample is offered again after Resume.
	Deliver(*Sample) bool
	Lose(first, last wire.Seq, cause Cause)
	// Acknowledge returns how many of the samples that await it may be acknowledged now. Withholding some
	// slows a reliable writer; it is asked again at each heartbeat, and at Resume.
	Acknowledge(waiting int64) int64
}

// Discard is the sink of a reader that owes a writer acknowledgements and has no use for its samples.
type Discard struct{}

// Deliver drops the sample.
func (Discard) Deliver(*Sample) bool { return true }

// Lose does nothing.
func (Discard) Lose(_, _ wire.Seq, _ Cause) {}

// Acknowledge withholds nothing.
func (Discard) Acknowledge(waiting int64) int64 { return waiting }
