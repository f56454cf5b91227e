package wire

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// ErrMalformed is returned for bytes that are cut short or hold an impossible value.
var ErrMalformed = errors.New("malformed RTPS")

var le = binary.LittleEndian

// order is a byte order. Unlike binary.ByteOrder its methods inline.
type order struct{ big bool }

func (o order) uint16(b []byte) uint16 {
	if o.big {
		return bits.ReverseBytes16(le.Uint16(b))
	}
	return le.Uint16(b)
}

func (o order) uint32(b []byte) uint32 {
	if o.big {
		return bits.ReverseBytes32(le.Uint32(b))
	}
	return le.Uint32(b)
}

// padding returns how many bytes bring n to a multiple of four.
func padding(n int) int { return -n & 3 }

func appendPadded(b, value []byte) []byte {
	var zeros [3]byte
	return append(append(b, value...), zeros[:padding(len(value))]...)
}
