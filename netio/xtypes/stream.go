package xtypes

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var (
	errMalformed = errors.New("it is cut short or malformed")

	le = binary.LittleEndian
)

// stream reads XCDR2. After the first fault it reads zeros, so callers check err once, at the end.
type stream struct {
	data    []byte
	at, end int
	big     bool
	// rewrite turns what is read into the form that is hashed: little-endian, with zeros for padding.
	rewrite bool
	err     error
}

func newStream(data []byte, big bool) stream { return stream{data: data, end: len(data), big: big} }

func (s *stream) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// take returns nil unless there are n more bytes.
func (s *stream) take(n uint32) []byte {
	if s.err != nil || int64(n) > int64(s.end-s.at) {
		s.fail(errMalformed)
		return nil
	}
	s.at += int(n)
	return s.data[s.at-int(n) : s.at]
}

// number reads an unsigned integer of size bytes.
func (s *stream) number(size uint32) uint64 {
	if padding := s.take(uint32(-s.at) & (min(size, 4) - 1)); s.rewrite {
		clear(padding)
	}
	var value [8]byte
	raw := s.take(size)
	if copy(value[:], raw); s.big {
		slices.Reverse(value[:size])
	}
	if s.rewrite {
		copy(raw, value[:])
	}
	return le.Uint64(value[:])
}

func (s *stream) uint8() uint8   { return uint8(s.number(1)) }
func (s *stream) uint16() uint16 { return uint16(s.number(2)) }
func (s *stream) uint32() uint32 { return uint32(s.number(4)) }

// present reads the flag before an optional member, which an appendable type may also leave off its end.
func (s *stream) present() bool { return s.at < s.end && s.uint8() != 0 }

func (s *stream) text() string {
	raw := s.take(s.uint32())
	return string(raw[:max(len(raw)-1, 0)])
}

// within confines read to the next size bytes, and passes over those that it leaves.
func (s *stream) within(size uint32, read func()) {
	start, outer := s.at, s.end
	if s.take(size); s.err == nil {
		s.at, s.end = start, s.at
		read()
		s.at, s.end = s.end, outer
	}
}

// delimited reads a value that starts with its size.
func (s *stream) delimited(read func()) { s.within(s.uint32(), read) }

// repeat reads a sequence of primitives.
func (s *stream) repeat(read func()) {
	for n := s.uint32(); n > 0 && s.err == nil; n-- {
		read()
	}
}

// sequence reads a sequence of anything else.
func (s *stream) sequence(read func()) { s.delimited(func() { s.repeat(read) }) }

// list reads a sequence of appendable structs.
func (s *stream) list(read func()) { s.sequence(func() { s.delimited(read) }) }

const (
	lengthCodeShift = 28
	lengthFollows   = 4 // the length codes above it share that number with the value
)

// member reads one member of a mutable struct, if it is there.
func (s *stream) member(id uint32, read func()) {
	s.delimited(func() {
		for s.err == nil && s.end-s.at >= 4 {
			header := s.uint32()
			size := s.memberSize(header >> lengthCodeShift & 7)
			if header&types.MaxID == id {
				s.within(size, read)
				return
			}
			s.take(size)
		}
	})
}

func (s *stream) memberSize(code uint32) uint32 {
	switch {
	case code < lengthFollows:
		return 1 << code
	case code == lengthFollows:
		return s.uint32()
	}
	start := s.at
	size := 4 + uint64(s.uint32())*[...]uint64{1, 4, 8}[code-lengthFollows-1]
	s.at = start
	return uint32(min(size, 1<<32-1))
}
