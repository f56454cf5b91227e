package cdr

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Field names repeat in every element, and an empty struct takes no bytes, so a small payload could otherwise
// become a huge text or a long loop.
const (
	jsonAllowance  = 4 << 20
	visitAllowance = 2 * types.MaxMembers
	jsonPerByte    = 64
)

// discriminatorName is no IDL identifier, so no branch has it.
const discriminatorName = "_d"

var errJSONSize = errors.New("the collection is too large as JSON")

func (r *rowReader) put(text string) {
	if !r.mute {
		r.buffer = append(r.buffer, text...)
	}
}

func (r *rowReader) putName(name string) {
	if !r.mute {
		r.buffer = append(AppendJSONString(r.buffer, name), ':')
	}
}

// visit accounts for one element or member, and reports whether to read it.
func (r *rowReader) visit(index int) bool {
	r.visits++
	if max(len(r.buffer)-jsonAllowance, r.visits-visitAllowance)/jsonPerByte > len(r.data) {
		r.fail(errJSONSize)
	}
	if index > 0 {
		r.put(",")
	}
	return r.err == nil
}

// jsonValue appends the value that comes next to r.buffer.
func (r *rowReader) jsonValue(s *shape) {
	switch {
	case s.elem != nil:
		outer := r.enter(hasLengthPrefix(s.typ))
		if r.mute && outer != (region{}) {
			r.pos = r.end
		} else {
			r.jsonArray(s)
		}
		r.leave(outer)
	case hasMembers(s.typ):
		var g group
		r.openNested(&g, s)
		if r.put("{"); s.typ.Kind == types.Union {
			r.jsonUnion(&g, s)
		} else {
			r.jsonMembers(&g, s)
		}
		r.put("}")
		r.closeGroup(&g)
	default:
		var v Value
		r.jsonScalar(s.typ, &v)
	}
}

func (r *rowReader) jsonScalar(t *types.Type, v *Value) {
	if isWide(t) {
		r.scratch = r.appendWide(r.scratch[:0], t)
		v.Bytes = r.scratch
	} else {
		r.scalar(t, v)
	}
	if !r.mute {
		r.buffer = appendJSONScalar(r.buffer, t, *v)
	}
}

func (r *rowReader) jsonArray(s *shape) {
	count, elem := r.length(s), s.elem.typ
	if size := elem.Kind.Size(); r.mute && size > 0 && !isWide(elem) && !isNarrow(elem) {
		r.take(count, size)
		return
	}
	if elem.Kind >= types.Int8 && elem.Kind <= types.Uint64 {
		r.jsonIntegers(count, elem.Kind)
		return
	}
	r.put("[")
	for i := 0; i < count && r.visit(i); i++ {
		if s.typ.Kind == types.Array && elem.Kind == types.Array {
			r.jsonArray(s.elem)
		} else {
			r.jsonValue(s.elem)
		}
	}
	r.put("]")
}

// jsonIntegers is the short way for the millions of cells of a map. Their text is in proportion to their bytes.
func (r *rowReader) jsonIntegers(count int, kind types.Kind) {
	text, size, unsigned := append(r.buffer, '['), kind.Size(), kind.Unsigned()
	for i := 0; i < count && r.err == nil; i++ {
		if i > 0 {
			text = append(text, ',')
		}
		if unsigned {
			text = strconv.AppendUint(text, r.unsigned(size), 10)
		} else {
			text = strconv.AppendInt(text, r.signed(size), 10)
		}
	}
	r.buffer = append(text, ']')
}

func (r *rowReader) jsonMembers(g *group, s *shape) {
	for i := 0; i < len(s.fields) && r.visit(i); i++ {
		f := &s.typ.Fields[i]
		r.putName(f.Name)
		outer, present := r.openMember(g, i, f.Optional, false)
		if present || g.mayStop && !f.Optional && r.takesNoBytes(f.Type) {
			r.jsonValue(&s.fields[i])
		} else {
			r.put("null")
		}
		r.leave(outer)
	}
}

// takesNoBytes finds the empty struct of XCDR2, which is there even where its region has ended.
func (r *rowReader) takesNoBytes(t *types.Type) bool {
	return t.Kind == types.Struct && r.dialect.nested[t.Extensibility] == types.Final &&
		!slices.ContainsFunc(t.Fields, func(f types.Field) bool { return f.Optional || !r.takesNoBytes(f.Type) })
}

func (r *rowReader) jsonUnion(g *group, s *shape) {
	var discriminator Value
	r.putName(discriminatorName)
	outer, _ := r.openMember(g, 0, false, true)
	r.jsonScalar(s.typ.Discriminator, &discriminator)
	r.leave(outer)
	branch := s.branch(&discriminator)
	outer, present := r.openBranch(g, branch)
	present = present || branch >= 0 && g.mayStop && r.takesNoBytes(s.typ.Fields[branch].Type)
	if present && r.visit(1) {
		r.putName(s.typ.Fields[branch].Name)
		r.jsonValue(&s.fields[branch])
	}
	r.leave(outer)
}

func appendJSONScalar(dst []byte, t *types.Type, v Value) []byte {
	switch {
	case v.Null:
		return append(dst, "null"...)
	case t.Kind.Textual():
		return AppendJSONString(dst, v.Bytes)
	case t.Kind == types.Enum:
		if name, ok := labelOf(t, v.Int); ok {
			return AppendJSONString(dst, name)
		}
		return strconv.AppendInt(dst, v.Int, 10)
	case t.Kind == types.Time || math.IsNaN(v.Float) || math.IsInf(v.Float, 0):
		return append(AppendText(append(dst, '"'), t, v), '"')
	default:
		return AppendText(dst, t, v)
	}
}
