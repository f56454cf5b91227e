package xtypes

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// hash names a complete TypeObject: it is the start of the object's MD5 sum.
type hash [14]byte

// The octets that TypeIdentifiers, TypeObjects and annotations' values start with.
const (
	kindNone       = 0x00
	kindLongDouble = 0x0b
	kindString     = 0x20
	kindWideString = 0x21
	kindAlias      = 0x30
	kindEnum       = 0x40
	kindBitmask    = 0x41
	kindStruct     = 0x51
	kindUnion      = 0x52
	kindBitset     = 0x53
	kindSequence   = 0x60
	kindArray      = 0x61
	kindMap        = 0x62

	plainString     = 0x70
	plainWideString = 0x72
	plainSequence   = 0x80
	plainArray      = 0x90
	plainMap        = 0xa0
	large           = 0x01 // added to a plain kind whose bounds take four bytes, not one

	kindComponent = 0xb0 // a member of a set of types that contain each other
	kindMinimal   = 0xf1
	kindComplete  = 0xf2
)

var primitives = map[uint8]types.Kind{
	0x01: types.Bool, 0x02: types.Uint8, 0x03: types.Int16, 0x04: types.Int32, 0x05: types.Int64,
	0x06: types.Uint16, 0x07: types.Uint32, 0x08: types.Uint64, 0x09: types.Float32, 0x0a: types.Float64,
	0x0c: types.Int8, 0x0d: types.Uint8, 0x10: types.Char, 0x11: types.WideChar,
}

var (
	errRecursive  = errors.New("recursive types are not supported")
	errMap        = errors.New("maps are not supported")
	errLongDouble = errors.New("long double is not supported")
	errTooDeep    = fmt.Errorf("the type is nested more than %d deep", types.MaxDepth)
)

// unknown stands for a type that has not arrived, or that was refused.
var unknown = &types.Type{}

// identifier reads a TypeIdentifier, and returns nil for that of no type.
func (p *parser) identifier(depth int) *types.Type {
	kind := p.uint8()
	switch {
	case depth > types.MaxDepth:
		p.fail(errTooDeep)
	case kind == kindNone:
		return nil
	case primitives[kind] != 0:
		return p.make(types.Type{Kind: primitives[kind]})
	case kind == kindLongDouble:
		p.refuse(errLongDouble)
	case kind == kindComplete:
		if h := p.hash(); p.err == nil {
			return p.resolve(h)
		}
	case kind == kindMinimal:
		p.hash()
		p.refuse(errors.New("its type is described without names"))
	case kind == kindComponent:
		p.component()
		p.refuse(errRecursive)
	default:
		return p.plain(kind, depth)
	}
	return unknown
}

// value reads the identifier of something that must have a type.
func (p *parser) value(depth int) *types.Type {
	if t := p.identifier(depth); t != nil {
		return t
	}
	p.refuse(errors.New("it has no type"))
	return unknown
}

// plain reads the rest of an identifier that describes a string or a collection in place.
func (p *parser) plain(kind uint8, depth int) *types.Type {
	boundSize := uint32(1)
	if kind&large != 0 {
		boundSize = 4
	}
	bound := func() int { return limit(p.number(boundSize)) }
	header := func() { p.uint8(); p.uint16() }
	switch kind &^ large {
	case plainString:
		return p.make(types.Type{Kind: types.String, Length: bound()})
	case plainWideString:
		return p.make(types.Type{Kind: types.WideString, Length: bound()})
	case plainSequence:
		header()
		return p.collection(types.Sequence, bound(), p.value(depth+1))
	case plainArray:
		header()
		return p.array(p.dimensions(boundSize), p.value(depth+1))
	case plainMap:
		p.refuse(errMap)
		header()
		bound()
		p.value(depth + 1)
		p.uint16()
		p.value(depth + 1)
	default:
		p.fail(fmt.Errorf("it uses the unknown kind of type %#02x", kind))
	}
	return unknown
}

// limit takes a bound that no sample can reach for none.
func limit(bound uint64) int {
	if bound > math.MaxInt32 {
		return 0
	}
	return int(bound)
}

func (p *parser) collection(kind types.Kind, length int, elem *types.Type) *types.Type {
	return p.make(types.Type{Kind: kind, Length: length, Elem: elem, Masks: masks[elem.Kind] == elem})
}

func (p *parser) dimensions(size uint32) (lengths []int) {
	p.repeat(func() {
		length := p.number(size)
		if length > math.MaxInt32 {
			p.refuse(fmt.Errorf("an array of %d elements is too long", length))
		}
		if lengths = append(lengths, int(length)); len(lengths) > types.MaxDepth {
			p.fail(errTooDeep)
		}
	})
	if len(lengths) == 0 {
		p.fail(errMalformed)
	}
	return lengths
}

func (p *parser) array(lengths []int, t *types.Type) *types.Type {
	for _, length := range slices.Backward(lengths) {
		t = p.collection(types.Array, length, t)
	}
	return t
}

func (s *stream) hash() (h hash) {
	copy(h[:], s.take(uint32(len(h))))
	return h
}

// component reads a StronglyConnectedComponentId: the set's hash, and a place in the set.
func (s *stream) component() (set hash, index uint32) {
	s.delimited(func() {
		s.uint8()
		set = s.hash()
		s.uint32()
		index = s.uint32()
	})
	return set, index
}

// name is an identifier that refers to a TypeObject.
type name struct {
	kind  uint8
	hash  hash
	index uint32 // of a component
}

// name reads an identifier where only those that refer to objects belong. Of any other it reads the kind.
func (s *stream) name() name {
	n := name{kind: s.uint8()}
	switch n.kind {
	case kindComplete, kindMinimal:
		n.hash = s.hash()
	case kindComponent:
		n.hash, n.index = s.component()
	}
	return n
}
