package mcap

import "encoding/binary"

// fields takes values off the front of a record. Past the end they are zero, and short is set.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) take(n uint64) (taken []byte) {
	if n > uint64(len(f.rest)) {
		f.rest, f.short = nil, true
		return nil
	}
	taken, f.rest = f.rest[:n:n], f.rest[n:]
	return taken
}

func (f *fields) number(size uint64) uint64 {
	var wide [8]byte
	copy(wide[:], f.take(size))
	return binary.LittleEndian.Uint64(wide[:])
}

func (f *fields) bytes(lengthSize uint64) []byte { return f.take(f.number(lengthSize)) }
func (f *fields) text() string                   { return string(f.bytes(4)) }
