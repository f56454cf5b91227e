package wire

import (
	"iter"
	"math/bits"
)

// Seq is a writer's number for a sample. The first is 1.
type Seq = int64

// maxSeq leaves room to add to any sequence number that was accepted.
const maxSeq = 1 << 62

func appendSeq(b []byte, s Seq) []byte {
	return le.AppendUint64(b, bits.RotateLeft64(uint64(s), 32))
}

func (o order) seq(b []byte) Seq {
	return Seq(o.uint32(b))<<32 | Seq(o.uint32(b[4:]))
}

func validSeq(s, least Seq) bool { return s >= least && s < maxSeq }

// SetSpan is how many numbers from its base a Set can hold.
const SetSpan = 256

// Set is a set of sequence numbers or fragment numbers.
type Set struct {
	Base  int64
	span  uint32
	words [SetSpan / 32]uint32
}

// Add includes n, which must be within SetSpan of Base.
func (s *Set) Add(n int64) {
	i := uint32(n - s.Base)
	s.words[i/32] |= 1 << (31 - i%32)
	s.span = max(s.span, i+1)
}

// Empty reports whether the set has no members.
func (s *Set) Empty() bool {
	for range s.All() {
		return false
	}
	return true
}

// All yields the members in order.
func (s *Set) All() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i := range s.span {
			if s.words[i/32]&(1<<(31-i%32)) != 0 && !yield(s.Base+int64(i)) {
				return
			}
		}
	}
}

func (s *Set) appendBitmap(b []byte) []byte {
	b = le.AppendUint32(b, s.span)
	for _, word := range s.words[:(s.span+31)/32] {
		b = le.AppendUint32(b, word)
	}
	return b
}

// readBitmap reads what follows the base, and returns the rest of b.
func (s *Set) readBitmap(o order, b []byte) ([]byte, error) {
	if len(b) < 4 {
		return nil, ErrMalformed
	}
	s.span, b = o.uint32(b), b[4:]
	words := (int(s.span) + 31) / 32
	if s.span > SetSpan || len(b) < 4*words {
		return nil, ErrMalformed
	}
	for i := range words {
		s.words[i] = o.uint32(b[4*i:])
	}
	return b[4*words:], nil
}
