package cdr

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Decoder turns payloads into rows. It allocates only while its buffers grow, and is for one goroutine.
type Decoder struct {
	layout    *Layout
	row, keys rowReader
	keyBytes  []byte
}

// rowReader reads the leaves of a payload into values.
type rowReader struct {
	reader
	values   []Value // reading stops after the last of these
	json     []byte  // the text of the row's collections
	keysOnly bool
	current  int // the leaf being read
}

// NewDecoder returns a decoder for payloads of the layout's type.
func (l *Layout) NewDecoder() *Decoder {
	return &Decoder{
		layout: l,
		row:    rowReader{values: make([]Value, len(l.Leaves))},
		keys:   rowReader{values: make([]Value, l.keysEnd), keysOnly: true},
	}
}

// NewDecoderTo returns a decoder whose Decode gives only the leaves before end, and reads no further. It
// leaves collections that would be JSON empty, unless they are keys.
func (l *Layout) NewDecoderTo(end int) *Decoder {
	d := l.NewDecoder()
	d.row = rowReader{values: d.row.values[:end], keysOnly: true}
	return d
}

// Partial reports whether the last Decode passed over members that the type does not know.
func (d *Decoder) Partial() bool { return d.row.partial }

// Decode returns one value for each leaf. The values refer to payload, and last until the next Decode.
func (d *Decoder) Decode(payload []byte) ([]Value, error) {
	if err := d.row.read(d.layout, payload); err != nil {
		return nil, err
	}
	return d.row.values, nil
}

// Key returns a digest of the key fields that is the same in every encoding and byte order, or zero for a
// type without keys. It reads no further than the last key. The digest is not the key hash of RTPS.
func (d *Decoder) Key(payload []byte) (digest [16]byte, err error) {
	if d.layout.keysEnd == 0 {
		return digest, nil
	}
	if err := d.keys.read(d.layout, payload); err != nil {
		return digest, err
	}
	b := d.keyBytes[:0]
	for i := range d.keys.values {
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

func (r *rowReader) read(l *Layout, payload []byte) error {
	r.err, r.json, r.partial = nil, r.json[:0], false
	if err := r.open(payload); err != nil {
		return err
	}
	// Members may be missing only where the layout has promised that they can be null.
	if r.members(&l.root, r.delimited && l.root.typ.Extensibility == types.Appendable); r.err != nil {
		return fmt.Errorf("field %s: %w", l.Leaves[r.current].Name(), r.err)
	}
	switch {
	case r.keysOnly || r.exhausted():
	case r.delimited:
		r.partial = true
	case r.onlyPaddingLeft():
	case l.root.typ.Extensibility == types.Final:
		return fmt.Errorf("%d bytes are left after the last field, so the writer's type is not this %s", r.end-r.pos, l.root.typ.Name)
	default:
		r.partial = true
	}
	return nil
}

func (r *rowReader) members(n *node, mayStopEarly bool) {
	for i := range n.members {
		m := &n.members[i]
		if r.err != nil || m.first >= len(r.values) {
			return
		}
		r.current = m.first
		switch {
		case mayStopEarly && !m.key && r.exhausted():
			r.absent(m)
		case m.optional:
			outer, present := r.enterOptional()
			if present {
				r.member(m)
			} else {
				r.absent(m)
			}
			r.leave(outer)
		default:
			r.member(m)
		}
	}
}

func (r *rowReader) absent(n *node) {
	for i := n.first; i < min(n.end, len(r.values)); i++ {
		r.values[i] = Value{Null: true}
	}
}

func (r *rowReader) member(n *node) {
	t, v := n.typ, &r.values[n.first]
	switch {
	case t.Kind == types.Struct:
		outer := r.enter(t.Extensibility == types.Appendable)
		r.members(n, outer != region{})
		r.leave(outer)
	case t.Elem == nil:
		r.scalar(t, v)
	case isBlob(t), r.keysOnly && !n.key && t.Elem.Kind.Size() > 0 && !hasLengthPrefix(t):
		*v = Value{Bytes: r.take(r.length(t), t.Elem.Kind.Size())}
	default:
		start := len(r.json)
		r.jsonValue(t)
		*v = Value{Bytes: r.json[start:len(r.json):len(r.json)]}
	}
}

// length gives the number of elements in the collection that comes next.
func (r *reader) length(t *types.Type) int {
	if t.Kind == types.Array {
		return t.Length
	}
	return r.count(1, t.Length)
}

func (r *reader) scalar(t *types.Type, v *Value) {
	*v = Value{}
	switch t.Kind {
	case types.Bool:
		v.Int = int64(min(r.unsigned(1), 1))
	case types.Char:
		v.Bytes = r.take(1, 1)
	case types.String:
		v.Bytes = r.text(t.Length)
	case types.Uint8, types.Uint16, types.Uint32, types.Uint64:
		v.Uint = r.unsigned(t.Kind.Size())
	case types.Float32:
		v.Float = float64(math.Float32frombits(uint32(r.unsigned(4))))
	case types.Float64:
		v.Float = math.Float64frombits(r.unsigned(8))
	case types.Time:
		if v.Int = r.signed(8); v.Int == zeroTime {
			*v = Value{Null: true}
		}
	default:
		v.Int = r.signed(t.Kind.Size())
	}
}
