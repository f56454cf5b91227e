package sqlbusrt

import "github.com/sqlbusrt/sqlbusrt/netio/rtps"

// Change says what a Sample tells of. Only a reader with the option Changes gets any but Written.
type Change uint8

// The changes. Those of a key fill in just the key fields of Value, and those of a writer leave it zero.
const (
	Written        = Change(rtps.Written)        // an ordinary sample
	Disposed       = Change(rtps.Disposed)       // a writer said that the key no longer exists
	Unregistered   = Change(rtps.Unregistered)   // the key's last writer unregistered it, left or lost its liveliness
	DeadlineMissed = Change(rtps.DeadlineMissed) // the key had no sample within the reader's Deadline
	WriterAlive    = Change(rtps.WriterAlive)    // a writer was matched, or regained its liveliness
	WriterLost     = Change(rtps.WriterLost)     // a writer lost its liveliness, or left
)

func (c Change) String() string { return rtps.Change(c).String() }

// ReaderStats counts what has happened to a reader since it was made.
type ReaderStats struct {
	Lost            int64 // as Reader.Lost
	Replaced        int64 // samples that newer ones pushed out of its KeepLast
	Expired         int64 // samples that arrived, and outlived their Lifespan unread
	Filtered        int64 // samples left out by TimeFilter or Exclusive
	DeadlinesMissed int64 // one for each key and period
	LivelinessLost  int64 // how often a matched writer's lease ran out
	AliveWriters    int   // now
}

// WriterStats counts the promises that a writer has broken since it was made.
type WriterStats struct {
	DeadlinesMissed int64 // one for each key and period
	LivelinessLost  int64 // how often its lease ran out
}
