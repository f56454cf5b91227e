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
// strings and blobs. An optional struct is absent when all its leaves are null, and of a union only the
// selected branch is written.
func (l *Layout) Append(dst []byte, values []Value) ([]byte, error) {
	if len(values) != len(l.Leaves) {
		return dst, fmt.Errorf("the row has %d values, and its type has %d fields", len(values), len(l.Leaves))
	}
	var w writer
	w.open(dst, l.encoding)
	return w.finish(l.write(&w, &l.root, values))
}

func (l *Layout) write(w *writer, n *node, values []Value) (err error) {
	if n.role != branching {
		return l.writeLeaf(w, n.first, values)
	}
	start := w.enter(hasLengthPrefix(n.typ))
	if n.typ.Kind == types.Union {
		err = l.writeUnion(w, n, values)
	} else {
		for i := 0; i < len(n.parts) && err == nil; i++ {
			err = l.writePart(w, n, i, values)
		}
	}
	w.leave(start)
	return err
}

func (l *Layout) writeUnion(w *writer, n *node, values []Value) error {
	start := w.tag(n.typ, mustUnderstand)
	err := l.writeLeaf(w, n.first, values)
	w.leave(start)
	if branch := n.branch(&values[n.first]); branch >= 0 && err == nil {
		return l.writePart(w, n, branch, values)
	}
	return err
}

func (l *Layout) writePart(w *writer, owner *node, index int, values []Value) error {
	part, header := &owner.parts[index], uint32(0)
	optional := part.optional && owner.typ.Kind == types.Struct
	present := !optional || slices.ContainsFunc(values[part.first:part.end], func(v Value) bool { return !v.Null })
	if isMutable(owner.typ) {
		if header = owner.typ.Fields[index].ID; part.key {
			header |= mustUnderstand
		}
	} else if optional {
		w.flag(present)
	}
	if !present {
		return nil
	}
	start := w.tag(owner.typ, header)
	err := l.write(w, part, values)
	w.leave(start)
	return err
}

// tag writes the header of a mutable type's member, whose length leave fills in.
func (w *writer) tag(owner *types.Type, header uint32) (start int) {
	if !isMutable(owner) {
		return 0
	}
	w.unsigned(uint64(header|lengthFollows<<lengthCodeShift), 4)
	return w.enter(true)
}

func (l *Layout) writeLeaf(w *writer, index int, values []Value) error {
	if err := w.leaf(l.Leaves[index].Type, &values[index]); err != nil {
		return fmt.Errorf("field %s: %w", l.Leaves[index].Name(), err)
	}
	return nil
}

func (w *writer) leaf(t *types.Type, v *Value) error {
	size := standardSize(t)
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
	case isWide(t):
		return w.wide(t, v.Bytes)
	case size == 0 || t.Kind == types.Char:
		return w.bytes(t, v.Bytes)
	case t.Kind.Unsigned():
		if v.Uint<<unused>>unused != v.Uint {
			return errRange
		}
		w.unsigned(v.Uint, size)
	default:
		if v.Int<<unused>>unused != v.Int && (!isNarrow(t) || v.Int>>t.Bits != 0) {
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
