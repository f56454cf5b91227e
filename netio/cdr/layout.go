package cdr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Layout is a struct type seen as a flat row. It is safe for concurrent use.
type Layout struct {
	Leaves []Leaf

	root     node
	nodes    int
	encoding byte                          // in which Append writes
	dialects [mutableXCDR2/2 + 1][]dialect // for each encoding
	keysEnd  int                           // no leaf from here on is a key
}

// Leaf is one column of a row: a scalar, a string, a union's discriminator, or a whole array or sequence.
type Leaf struct {
	Path []string // field names and array indexes, from the outermost struct inwards
	Type *types.Type
	Key  bool
	// Nullable is set within an optional member or a union's branch, for a member that another version of
	// its struct may lack, and for a time, since the zero time.Time reads as null.
	Nullable bool
}

// Name is the path joined with "_". Two leaves can have the same name, as a.b and a_b do.
func (l Leaf) Name() string { return strings.Join(l.Path, "_") }

// Blob reports whether the leaf is an array or sequence of Uint8, whose Value holds the bytes themselves.
func (l Leaf) Blob() bool { return isBlob(l.Type) }

func isBlob(t *types.Type) bool { return t.Elem != nil && t.Elem.Kind == types.Uint8 && !t.Masks }

// Value is the content of a leaf. The leaf's kind says which field holds it.
type Value struct {
	Null  bool
	Int   int64   // signed kinds, Bool (0 or 1), Enum and Time
	Uint  uint64  // unsigned kinds
	Float float64 // Float32 and Float64
	Bytes []byte  // Char, String, wide kinds as UTF-8, blobs, and JSON text for any other collection
}

// node is a member of the type or an element of a small array, and covers the leaves from first up to end.
type node struct {
	*shape
	role       role
	optional   bool
	key        bool
	first, end int
	parts      []node // a struct's members, an array's elements, or a union's branches after its own leaf
}

type role uint8

const (
	scalarLeaf role = iota
	blobLeaf
	jsonLeaf
	branching
)

// An array becomes a leaf for each element when it has few elements, and they have few leaves in all.
const (
	maxSpreadElements = 16
	maxSpreadLeaves   = 64
	maxSpreadNodes    = 4 * types.MaxMembers // arrays stay whole once a layout is this large
)

// Flatten lays out the struct t, with nested structs, unions and small arrays written out part by part.
func Flatten(t *types.Type) (*Layout, error) {
	if t.Kind != types.Struct {
		return nil, fmt.Errorf("a sample must be a struct, not %v", t.Kind)
	}
	if err := t.Check(); err != nil {
		return nil, err
	}
	l := &Layout{encoding: encodingOf(t)}
	l.root = l.add(Leaf{Key: t.Keyed()}, new(shapeOf(t)))
	for i := range l.dialects {
		l.dialects[i] = dialectsOf(t, byte(2*i))
	}
	return l, nil
}

// add appends the leaves of a member, which is described as if it were one leaf.
func (l *Layout) add(member Leaf, s *shape) node {
	l.nodes++
	n := node{shape: s, role: branching, key: member.Key, first: len(l.Leaves)}
	switch t := s.typ; {
	case t.Kind == types.Struct:
		n.parts = l.addFields(member, s)
	case t.Kind == types.Union:
		// Of a union, only the discriminator can be a key.
		l.addLeaf(member, t.Discriminator)
		n.parts = l.addFields(Leaf{Path: member.Path, Nullable: true}, s)
	case l.nodes < maxSpreadNodes && spreadLeaves(t) > 0:
		n.parts = l.addElements(nil, member, s)
	default:
		n.role = l.addLeaf(member, t)
	}
	n.end = len(l.Leaves)
	return n
}

func (l *Layout) addLeaf(leaf Leaf, t *types.Type) role {
	leaf.Type, leaf.Nullable = t, leaf.Nullable || t.Kind == types.Time
	if l.Leaves = append(l.Leaves, leaf); leaf.Key {
		l.keysEnd = len(l.Leaves)
	}
	switch {
	case isBlob(t):
		return blobLeaf
	case t.Elem != nil:
		return jsonLeaf
	}
	return scalarLeaf
}

func (l *Layout) addFields(member Leaf, s *shape) []node {
	// A struct that is a key and marks no keys of its own is a key as a whole.
	wholeKey := !s.typ.Keyed()
	parts := make([]node, len(s.fields))
	for i, f := range s.typ.Fields {
		inner := member.within(f.Name)
		inner.Key = member.Key && (f.Key || wholeKey)
		inner.Nullable = member.Nullable || f.Optional || s.typ.Extensibility != types.Final && !inner.Key
		parts[i] = l.add(inner, &s.fields[i])
		parts[i].optional = f.Optional
	}
	return parts
}

func (l *Layout) addElements(parts []node, member Leaf, s *shape) []node {
	if s.typ.Kind != types.Array {
		return append(parts, l.add(member, s))
	}
	for i := range s.typ.Length {
		parts = l.addElements(parts, member.within(strconv.Itoa(i)), s.elem)
	}
	return parts
}

func (l Leaf) within(name string) Leaf {
	l.Path = append(slices.Clip(l.Path), name)
	return l
}

// spreadLeaves gives the number of leaves of an array that is written out, and 0 for any other type.
func spreadLeaves(t *types.Type) int {
	if t.Kind != types.Array {
		return 0
	}
	elements, masks := 1, false
	for ; t.Kind == types.Array; t = t.Elem {
		elements, masks = elements*min(t.Length, maxSpreadElements+1), t.Masks
		if elements > maxSpreadElements {
			return 0
		}
	}
	bytes := t.Kind == types.Uint8 && !masks || t.Kind == types.Int8 || t.Kind == types.Char
	if leaves := elements * leafCount(t); !bytes && t.Kind != types.Sequence && leaves <= maxSpreadLeaves {
		return leaves
	}
	return 0
}

// leafCount takes an empty struct for one leaf.
func leafCount(t *types.Type) int {
	count := spreadLeaves(t)
	if t.Kind == types.Union {
		count++
	}
	for _, f := range t.Fields {
		count += leafCount(f.Type)
	}
	return max(count, 1)
}
