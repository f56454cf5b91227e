package cdr

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var (
	errShort        = errors.New("the payload ends before its type does")
	errUnterminated = errors.New("a string does not end in a zero byte")
	errBound        = errors.New("a string or sequence is longer than its bound")
	errMutable      = errors.New("the payload is a mutable struct, which can be recorded but not read into a Go struct")
)

// reader takes values from a payload. After a failure every read gives zero, so callers check err only
// in loops and at the end.
type reader struct {
	cursor
	data      []byte
	end       int // of the innermost region
	bigEndian bool
	framing   types.Extensibility // of the outermost struct, as the header has it
	partial   bool                // members that the type lacks were passed over
	wary      bool                // padding that is not zero may be a value, if another dialect is the right one
	doubtful  bool                // the payload fits the dialect, but oddly
	err       error
}

func readable(payload []byte) bool {
	return len(payload) >= headerSize && payload[0] == 0 && knownEncodings>>(payload[1]&^littleEndianBit)&1 != 0
}

func whyUnreadable(payload []byte) error {
	if len(payload) < headerSize {
		return errShort
	}
	return fmt.Errorf("the payload has the unknown encapsulation 0x%02x%02x", payload[0], payload[1])
}

// open moves to the first member of a payload. It gives errMutable if the members come with ids, and leaves
// the reader ready for a caller that can read them.
func (r *reader) open(payload []byte) error {
	if !readable(payload) {
		return whyUnreadable(payload)
	}
	encoding := payload[1] &^ littleEndianBit
	r.cursor = cursorAfterHeader(0, encoding)
	r.data, r.end = payload, len(payload)-int(payload[3]&paddingBits)
	r.bigEndian = payload[1]&littleEndianBit == 0
	if r.framing = framingOf(encoding); r.framing == types.Final {
		return nil
	}
	if r.enter(true); r.framing == types.Mutable {
		return errMutable
	}
	return r.err
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.end = -1
}

// exhausted reports whether the current region has no more members.
func (r *reader) exhausted() bool { return r.pos >= r.end }

func allZero(b []byte) bool { return len(bytes.TrimLeft(b, "\x00")) == 0 }

// take returns the bytes of count values of the given size, or nil when they are not all there.
// No values need no padding.
func (r *reader) take(count, size int) []byte {
	start := r.pos
	if count > 0 {
		start = r.aligned(size)
	}
	if int64(count)*int64(size) > int64(r.end-start) {
		r.fail(errShort)
		return nil
	}
	if r.wary && !allZero(r.data[r.pos:start]) {
		r.doubtful = true
	}
	r.pos = start + count*size
	return r.data[start:r.pos:r.pos]
}

func (r *reader) unsigned(size int) uint64 {
	var n uint64
	switch b := r.take(1, size); len(b) {
	case 1:
		n = uint64(b[0])
	case 2:
		n = uint64(binary.LittleEndian.Uint16(b))
	case 4:
		n = uint64(binary.LittleEndian.Uint32(b))
	case 8:
		n = binary.LittleEndian.Uint64(b)
	}
	if r.bigEndian {
		n = bits.ReverseBytes64(n) >> (64 - 8*size)
	}
	return n
}

func (r *reader) signed(size int) int64 {
	unused := 64 - 8*size
	return int64(r.unsigned(size)<<unused) >> unused
}

// count reads the number of elements that follow, each of at least minSize bytes, so that the caller may
// allocate for them. A bound of 0 is none.
func (r *reader) count(minSize, bound int) int {
	n := int64(r.unsigned(4))
	switch {
	case n*int64(minSize) > int64(r.end-r.pos) || n > math.MaxInt32:
		r.fail(errShort)
	case bound > 0 && n > int64(bound):
		r.fail(errBound)
	default:
		return int(n)
	}
	return 0
}

// text reads a string without its terminator. Some writers give the empty string none.
func (r *reader) text(bound int) []byte {
	b := r.take(r.count(1, 0), 1)
	switch {
	case len(b) == 0:
		return b
	case b[len(b)-1] != 0:
		r.fail(errUnterminated)
	case bound > 0 && len(b)-1 > bound:
		r.fail(errBound)
	}
	return b[: len(b)-1 : len(b)-1]
}

// region remembers what lies around a value that came with its length. The zero region is none.
type region struct{ outerEnd, outerOrigin int }

// enter reads the length that XCDR2 puts before a prefixed value, and confines reads to it until leave.
func (r *reader) enter(prefixed bool) region {
	if !prefixed || !r.xcdr2() {
		return region{}
	}
	return r.confine(r.count(1, 0))
}

func (r *reader) confine(length int) region {
	outer := region{r.end, r.origin}
	if length > r.end-r.pos {
		r.fail(errShort)
		return region{}
	}
	r.end = r.pos + length
	return outer
}

// leave skips what is left of a region, such as members that a later version of the type added.
func (r *reader) leave(outer region) {
	if outer.outerEnd > 0 && r.err == nil {
		r.partial = r.partial || r.aligned(4) < r.end || r.xcdr2() && r.pos < r.end
		r.pos, r.end, r.origin = r.end, outer.outerEnd, outer.outerOrigin
	}
}
