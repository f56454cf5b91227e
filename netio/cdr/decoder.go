package cdr

import (
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"
)

// Decoder turns payloads into rows. It allocates only while its buffers grow, and is for one goroutine.
type Decoder struct {
	layout    *Layout
	row, keys rowReader
	keyBytes  []byte
}

// NewDecoder returns a decoder for payloads of the layout's type.
func (l *Layout) NewDecoder() *Decoder {
	d := &Decoder{layout: l, row: rowReader{values: make([]Value, len(l.Leaves)), wanted: everything}}
	if l.keysEnd > 0 {
		d.keys = rowReader{values: make([]Value, len(l.Leaves)), wanted: l.keysEnd, quick: true}
	}
	return d
}

// NewDecoderTo returns a decoder whose Decode gives only the leaves before end, and reads no further than
// it must. It leaves collections that would be JSON empty, unless they are keys.
func (l *Layout) NewDecoderTo(end int) *Decoder {
	d := l.NewDecoder()
	d.row.wanted, d.row.quick = end, true
	return d
}

// Partial reports whether the last Decode passed over members that the type does not know. It is
// always false for a decoder from NewDecoderTo.
func (d *Decoder) Partial() bool { return d.row.partial && !d.row.quick }

// Decode returns one value for each leaf. The values refer to payload, and last until the next Decode.
func (d *Decoder) Decode(payload []byte) ([]Value, error) {
	if err := d.row.read(d.layout, payload); err != nil {
		return nil, err
	}
	return d.row.values[:min(d.row.wanted, len(d.row.values))], nil
}

// Key returns a digest of the key fields that is the same in every encoding and byte order, or zero for a
// type without keys. It reads no further than it must. The digest is not the key hash of RTPS.
func (d *Decoder) Key(payload []byte) (digest [16]byte, err error) {
	if d.layout.keysEnd == 0 {
		return digest, nil
	}
	if err := d.keys.read(d.layout, payload); err != nil {
		return digest, err
	}
	b := d.keyBytes[:0]
	for i := range d.layout.keysEnd {
		switch v := &d.keys.values[i]; {
		case !d.layout.Leaves[i].Key:
		case v.Null:
			b = append(b, 0)
		default:
			// A value uses only one of its fields, so one number is its content or its length.
			number := uint64(v.Int) | v.Uint | math.Float64bits(v.Float) | uint64(len(v.Bytes))
			b = append(binary.LittleEndian.AppendUint64(append(b, 1), number), v.Bytes...)
		}
	}
	binary.BigEndian.PutUint64(digest[:8], xxhash.Sum64(b))
	d.keyBytes = append(b, 0xff)
	binary.BigEndian.PutUint64(digest[8:], xxhash.Sum64(d.keyBytes))
	return digest, nil
}
