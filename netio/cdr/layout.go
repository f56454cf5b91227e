package cdr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Layout is a struct type seen as a flat row. It is safe for concurrent use.
type Layout struct {
	Leaves []Leaf

	root     node
	encoding byte
	keysEnd  int // no leaf from here on is a key
}

// Leaf is one column of a row: a scalar, a string, or a whole array or sequence.
type Leaf struct {
	Path []string // field names, from the outermost struct inwards
	Type *types.Type
	Key  bool
	// Nullable is set within an optional member, for a member that an older version of an appendable
	// struct may lack, and for a time, since the zero time.Time reads as null.
	Nullable bool
}

// Name is the path joined with "_". Two leaves can have the same name, as a.b and a_b do.
func (l Leaf) Name() string { return strings.Join(l.Path, "_") }

// Blob reports whether the leaf is an array or sequence of Uint8, whose Value holds the bytes themselves.
func (l Leaf) Blob() bool { return isBlob(l.Type) }

func isBlob(t *types.Type) bool { return t.Elem != nil && t.Elem.Kind == types.Uint8 }

// Value is the content of a leaf. The leaf's kind says which field holds it.
type Value struct {
	Null  bool
	Int   int64   // signed kinds, Bool (0 or 1), Enum and Time
	Uint  uint64  // unsigned kinds
	Float float64 // Float32 and Float64
	Bytes []byte  // Char, String, blobs, and JSON text for any other collection
}

// node is a member of the type, and covers the leaves from first up to end.
type node struct {
	typ        *types.Type
	optional   bool
	key        bool
	first, end int
	members    []node // of a struct
}

// Flatten lays out the struct t, with nested structs written out field by field.
func Flatten(t *types.Type) (*Layout, error) {
	if t.Kind != types.Struct {
		return nil, fmt.Errorf("a sample must be a struct, not %v", t.Kind)
	}
	if err := t.Check(); err != nil {
		return nil, err
	}
	l := &Layout{encoding: encodingOf(t)}
	l.root = l.add(Leaf{Type: t, Key: t.Keyed()}, false)
	return l, nil
}

// add appends the leaves of a member, which is described as if it were one leaf.
func (l *Layout) add(member Leaf, optional bool) node {
	t := member.Type
	n := node{typ: t, optional: optional, key: member.Key, first: len(l.Leaves)}
	if t.Kind != types.Struct {
		member.Nullable = member.Nullable || t.Kind == types.Time
		l.Leaves = append(l.Leaves, member)
		if member.Key {
			l.keysEnd = len(l.Leaves)
		}
	}
	// A struct that is a key and marks no keys of its own is a key as a whole.
	wholeKey := !t.Keyed()
	for _, f := range t.Fields {
		inner := Leaf{Path: append(slices.Clip(member.Path), f.Name), Type: f.Type, Key: member.Key && (f.Key || wholeKey)}
		inner.Nullable = member.Nullable || f.Optional || t.Extensibility == types.Appendable && !inner.Key
		n.members = append(n.members, l.add(inner, f.Optional))
	}
	n.end = len(l.Leaves)
	return n
}
