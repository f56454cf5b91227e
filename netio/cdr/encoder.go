package cdr

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var (
	errNull       = errors.New("it is null but not optional")
	errRange      = errors.New("the value does not fit its type")
	errCollection = errors.New("a row cannot be encoded from a collection's JSON text")
)

// Append appends the payload of a row, with one value for each leaf, to dst. Leaves may be scalars,
// strings and blobs. An optional struct is absent when all its leaves are null.
func (l *Layout) Append(dst []byte, values []Value) ([]byte, error) {
	if len(values) != len(l.Leaves) {
		return dst, fmt.Errorf("the row has %d values, and its type has %d fields", len(values), len(l.Leaves))
	}
	var w writer
	w.open(dst, l.encoding)
	return w.finish(l.writeStruct(&w, &l.root, values))
}

func (l *Layout) writeStruct(w *writer, n *node, values []Value) error {
	start := w.enter(n.typ.Extensibility == types.Appendable)
	for i := range n.members {
		m := &n.members[i]
		if m.optional {
			present := slices.ContainsFunc(values[m.first:m.end], func(v Value) bool { return !v.Null })
			if w.flag(present); !present {
				continue
			}
		}
		if m.typ.Kind == types.Struct {
			if err := l.writeStruct(w, m, values); err != nil {
				return err
			}
		} else if err := w.leaf(m.typ, &values[m.first]); err != nil {
			return fmt.Errorf("field %s: %w", l.Leaves[m.first].Name(), err)
		}
	}
	w.leave(start)
	return nil
}

func (w *writer) leaf(t *types.Type, v *Value) error {
	size := t.Kind.Size()
	unused := 64 - 8*size
	switch {
	case v.Null && t.Kind == types.Time:
		w.unsigned(uint64(-zeroTime), size)
	case v.Null:
		return errNull
	case t.Kind == types.Float64:
		w.unsigned(math.Float64bits(v.Float), size)
	case t.Kind == types.Float32:
		w.unsigned(uint64(math.Float32bits(float32(v.Float))), size)
	case t.Kind == types.Bool:
		w.flag(v.Int != 0)
	case size == 0 || t.Kind == types.Char:
		return w.bytes(t, v.Bytes)
	case t.Kind.Unsigned():
		if v.Uint<<unused>>unused != v.Uint {
			return errRange
		}
		w.unsigned(v.Uint, size)
	default:
		if v.Int<<unused>>unused != v.Int {
			return errRange
		}
		w.unsigned(uint64(v.Int), size)
	}
	return nil
}

func (w *writer) bytes(t *types.Type, b []byte) error {
	switch {
	case t.Elem != nil && !isBlob(t):
		return errCollection
	case t.Kind == types.Char && len(b) != 1, t.Kind == types.Array && len(b) != t.Length:
		return errRange
	case t.Length > 0 && len(b) > t.Length:
		return errBound
	case t.Kind == types.String:
		putText(w, b)
	case t.Kind == types.Sequence:
		copy(w.counted(len(b), len(b)), b)
	default:
		copy(w.reserve(len(b), 1), b)
	}
	return nil
}
