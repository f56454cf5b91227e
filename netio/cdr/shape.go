package cdr

import (
	"math"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// shape is a type with the tables that reading it needs.
type shape struct {
	typ    *types.Type
	least  int            // about how many bytes a value takes at least, up to 4; 0 only if it can take none
	fields []shape        // of a struct or union
	elem   *shape         // of a collection
	byID   map[uint32]int // the fields of a mutable struct
	byCase map[uint64]int // the fields of a union
	others int            // the default field of a union, or -1
}

func shapeOf(t *types.Type) shape {
	s := shape{typ: t, least: 4, others: -1}
	for _, f := range t.Fields {
		s.fields = append(s.fields, shapeOf(f.Type))
	}
	if t.Elem != nil {
		s.elem = new(shapeOf(t.Elem))
	}
	switch {
	case t.Kind == types.Union:
		s.least = shapeOf(t.Discriminator).least
		s.indexCases()
	case t.Extensibility == types.Mutable:
		s.byID = make(map[uint32]int, len(t.Fields))
		for i, f := range t.Fields {
			s.byID[f.ID] = i
		}
	case t.Kind == types.Struct:
		s.least = 0
		for i, f := range t.Fields {
			if s.least = min(4, s.least+s.fields[i].least); f.Optional {
				s.least = 4
			}
		}
	case t.Kind == types.Array:
		s.least = min(4, min(4, t.Length)*s.elem.least)
	case t.Kind.Size() > 0:
		s.least = min(4, standardSize(t))
	}
	return s
}

func (s *shape) indexCases() {
	s.byCase = map[uint64]int{}
	for i, f := range s.typ.Fields {
		for _, value := range f.Cases {
			s.byCase[s.caseKey(uint64(value))] = i
		}
		if f.Default {
			s.others = i
		}
	}
}

// caseKey drops the sign's extension, since type objects give even unsigned labels as int32.
func (s *shape) caseKey(value uint64) uint64 {
	return value & (math.MaxUint64 >> (64 - 8*s.typ.Discriminator.Kind.Size()))
}

// branch gives the field of a union that a discriminator selects, or -1.
func (s *shape) branch(discriminator *Value) int {
	value := uint64(discriminator.Int) | discriminator.Uint
	if b := discriminator.Bytes; len(b) == 1 {
		value = uint64(b[0])
	} else if len(b) > 1 {
		r, _ := firstWideRune(b)
		value = uint64(r)
	}
	if i, ok := s.byCase[s.caseKey(value)]; ok {
		return i
	}
	return s.others
}

// standardSize is the size of a scalar in XCDR2.
func standardSize(t *types.Type) int {
	if t.Bits > 0 {
		return t.Bits / 8
	}
	return t.Kind.Size()
}

// contains reports whether any type within t, at any depth, passes the test.
func contains(t *types.Type, test func(*types.Type) bool) bool {
	within := func(inner *types.Type) bool { return inner != nil && (test(inner) || contains(inner, test)) }
	for _, f := range t.Fields {
		if within(f.Type) {
			return true
		}
	}
	return within(t.Elem) || within(t.Discriminator)
}

func hasMembers(t *types.Type) bool { return t.Kind == types.Struct || t.Kind == types.Union }
func isWide(t *types.Type) bool     { return t.Kind == types.WideChar || t.Kind == types.WideString }
func isNarrow(t *types.Type) bool   { return t.Bits > 0 }
func isMutable(t *types.Type) bool  { return t.Extensibility == types.Mutable }
