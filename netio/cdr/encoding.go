// Package cdr reads and writes samples in the Common Data Representation of DDS.
//
// A Codec converts between payloads and a Go struct; a Layout converts between payloads and flat rows,
// for types that are known only at run time. Both leave alignment and bounds to reader and writer.
//
// A payload starts with the 4-byte encapsulation header and is padded to a multiple of 4 bytes. XCDR1 and
// XCDR2 are read in both byte orders. Payloads are written little-endian, in XCDR1 where that will do.
package cdr

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// The second byte of the header names the encoding, and the fourth counts the padding.
const (
	headerSize  = 4
	paddingBits = 3

	littleEndianBit = 0x01
	plainXCDR1      = 0x00
	mutableXCDR1    = 0x02
	plainXCDR2      = 0x06
	delimitedXCDR2  = 0x08
	mutableXCDR2    = 0x0a
)

// knownEncodings has a bit for each.
const knownEncodings uint32 = 1<<plainXCDR1 | 1<<mutableXCDR1 | 1<<plainXCDR2 | 1<<delimitedXCDR2 | 1<<mutableXCDR2

// framingOf gives the extensibility with which an encoding writes the outermost struct.
func framingOf(encoding byte) types.Extensibility {
	switch encoding {
	case delimitedXCDR2:
		return types.Appendable
	case mutableXCDR1, mutableXCDR2:
		return types.Mutable
	}
	return types.Final
}

// UsesXCDR2 reports whether payloads of t are written in XCDR2. Every DDS program reads XCDR1, but they
// differ on its optional members, mutable types, wide text and narrow enums.
func UsesXCDR2(t *types.Type) bool {
	needs := func(t *types.Type) bool {
		return isMutable(t) || isWide(t) || isNarrow(t) || slices.ContainsFunc(t.Fields, func(f types.Field) bool { return f.Optional })
	}
	return needs(t) || contains(t, needs)
}

func encodingOf(t *types.Type) byte {
	if !UsesXCDR2(t) {
		return plainXCDR1
	}
	return [...]byte{types.Final: plainXCDR2, types.Appendable: delimitedXCDR2, types.Mutable: mutableXCDR2}[t.Extensibility]
}

// cursor is a position in a payload.
type cursor struct {
	pos       int
	origin    int // the position that alignment counts from
	alignMask int // XCDR1 aligns values to at most 8 bytes, XCDR2 to at most 4
}

func cursorAfterHeader(start int, encoding byte) cursor {
	c := cursor{pos: start + headerSize, origin: start + headerSize, alignMask: 3}
	if encoding < plainXCDR2 {
		c.alignMask = 7
	}
	return c
}

func (c *cursor) xcdr2() bool { return c.alignMask == 3 }

// aligned is where the next value of the given size starts.
func (c *cursor) aligned(size int) int { return c.pos + (c.origin-c.pos)&(size-1)&c.alignMask }

// hasLengthPrefix reports whether XCDR2 puts a length in bytes before a nested value of type t.
// The dimensions of an array share one.
func hasLengthPrefix(t *types.Type) bool {
	if t.Elem == nil {
		return t.Extensibility != types.Final
	}
	for t.Kind == types.Array && t.Elem.Kind == types.Array {
		t = t.Elem
	}
	return t.Elem.Kind.Size() == 0 || t.Elem.Kind == types.Enum || t.Masks
}

// zeroTime stands for the zero time.Time, which lies outside the range of int64 nanoseconds.
const zeroTime = math.MinInt64

var (
	earliestTime = time.Unix(0, zeroTime+1)
	latestTime   = time.Unix(0, math.MaxInt64)
	errTimeRange = errors.New("a time must lie between 1677-09-22 and 2262-04-11")
)

// Nanoseconds gives the wire form of t, or an error where int64 cannot hold it.
func Nanoseconds(t time.Time) (int64, error) {
	switch {
	case t.IsZero():
		return zeroTime, nil
	case t.Before(earliestTime) || t.After(latestTime):
		return 0, errTimeRange
	}
	return t.UnixNano(), nil
}

func timeOf(nanoseconds int64) time.Time {
	if nanoseconds == zeroTime {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds).UTC()
}
