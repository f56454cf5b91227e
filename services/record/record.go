// Package record is the unit that the ring and the journal both hold. A change to its layout needs a new
// format version in each.
package record

import (
	"encoding/binary"
	"iter"
)

// Kind says what a record stands for.
type Kind uint8

// The kinds.
const (
	Sample     Kind = iota + 1
	Gap             // the numbers from Seq to Last were lost, for Cause
	Skip            // the number Seq carried no data
	Matched         // in the ring only: a writer wants to know its mark
	Checkpoint      // in the journal only: the writer had come to Seq, and last lost the number Last
)

// Cause is why samples are missing.
type Cause uint8

// The causes. The first five have the values of rtps.Cause.
const (
	BeforeMatch Cause = iota + 1
	Network
	WriterDropped
	WriterLeft
	TooLarge
	Overflow
	JournalFull
	DiskFull
	RecorderAway
)

var causeNames = [...]string{
	"unknown", "before_match", "network", "writer_dropped", "writer_left", "too_large",
	"overflow", "journal_full", "disk_full", "recorder_away",
}

func (c Cause) String() string {
	if int(c) >= len(causeNames) {
		c = 0
	}
	return causeNames[c]
}

// Record is a sample, or news of a writer.
type Record struct {
	Kind    Kind
	Cause   Cause
	Source  uint8  // of Arrived: a port.StampSource
	Stream  uint64 // names the topic and the type
	Writer  [16]byte
	Seq     int64
	Last    int64 // in place of Time, for a Gap or a Checkpoint
	Time    int64 // at the source, in nanoseconds since 1970
	Arrived int64
	Payload []byte
}

// HeaderSize is the size of a record without its payload.
const HeaderSize = 56

var le = binary.LittleEndian

// Size is the encoded size.
func (r *Record) Size() int { return HeaderSize + len(r.Payload) }

// Append encodes the record.
func (r *Record) Append(b []byte) []byte {
	var h [HeaderSize]byte
	le.PutUint32(h[0:], uint32(len(r.Payload)))
	h[4], h[5], h[6] = byte(r.Kind), byte(r.Cause), r.Source
	le.PutUint64(h[8:], r.Stream)
	copy(h[16:], r.Writer[:])
	le.PutUint64(h[32:], uint64(r.Seq))
	if r.Kind == Sample {
		le.PutUint64(h[40:], uint64(r.Time))
	} else {
		le.PutUint64(h[40:], uint64(r.Last))
	}
	le.PutUint64(h[48:], uint64(r.Arrived))
	return append(append(b, h[:]...), r.Payload...)
}

// Decode reads the record at the start of b, whose memory its payload then shares.
func (r *Record) Decode(b []byte) bool {
	if len(b) < HeaderSize || int64(le.Uint32(b)) > int64(len(b)-HeaderSize) {
		return false
	}
	r.Kind, r.Cause, r.Source = Kind(b[4]), Cause(b[5]), b[6]
	r.Stream, r.Writer = le.Uint64(b[8:]), [16]byte(b[16:])
	r.Seq, r.Time, r.Last, r.Arrived = int64(le.Uint64(b[32:])), int64(le.Uint64(b[40:])), 0, int64(le.Uint64(b[48:]))
	if r.Kind != Sample {
		r.Time, r.Last = 0, r.Time
	}
	r.Payload = b[HeaderSize:][:le.Uint32(b)]
	return true
}

// All yields the records in b. The pointer is valid only during the yield.
func All(b []byte) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		var r Record
		for rest := b; r.Decode(rest); {
			if rest = rest[r.Size():]; !yield(&r) {
				return
			}
		}
	}
}
