package cdr

import (
	"errors"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var (
	errMissing  = errors.New("the payload lacks a member that it must have")
	errRepeated = errors.New("the payload has a member twice")
	errIDs      = errors.New("the payload is mutable and its member ids are not 0, 1, 2 and so on: give the type @mutable and its ids")
)

// group is the members of a struct or union while they are read in the order of the type. A union's are its
// discriminator and its branch.
type group struct {
	outer    region
	tagged   bool // they came with ids, and lie at spans[first:]
	mayLack  bool // the layout has promised that they can be null
	mayStop  bool // they end where the region does
	first    int
	position int // after tagged members
}

// span is where a tagged member lies. The zero span is a member that was not sent.
type span struct{ start, length int }

// openNested starts on a struct or union within the outermost one.
func (r *rowReader) openNested(g *group, s *shape) {
	if framing := r.dialect.nested[s.typ.Extensibility]; framing != types.Final {
		g.outer = r.enter(true)
		r.openGroup(g, s, framing)
	}
}

func (r *rowReader) openGroup(g *group, s *shape, framing types.Extensibility) {
	g.mayLack = s.typ.Extensibility != types.Final
	g.mayStop = g.mayLack && framing == types.Appendable && r.xcdr2()
	if framing == types.Mutable {
		g.tagged, g.first = true, len(r.spans)
		r.findMembers(s)
		g.position = r.pos
	}
}

func (r *rowReader) closeGroup(g *group) {
	if g.tagged {
		r.pos, r.spans = g.position, r.spans[:g.first]
	}
	r.leave(g.outer)
}

// openMember moves to a member. The caller leaves the region whether or not the member is present.
func (r *rowReader) openMember(g *group, index int, optional, required bool) (outer region, present bool) {
	switch {
	case g.tagged:
		at := r.spans[g.first+index]
		if at.start == 0 || optional && at.length == 0 && !r.xcdr2() {
			if required || !optional && !g.mayLack {
				r.fail(errMissing)
			}
			return region{}, false
		}
		r.pos = at.start
		return r.confineAfresh(at.length), true
	case g.mayStop && !required && r.exhausted():
		return region{}, false
	case optional:
		return r.enterOptional()
	}
	return region{}, true
}

// findMembers reads the headers of all tagged members, and adds a span for each member of s.
func (r *rowReader) findMembers(s *shape) {
	first, count := len(r.spans), len(s.fields)
	if s.typ.Kind == types.Union {
		count = 2
	}
	r.spans = slices.Grow(r.spans, count)[:first+count]
	spans := r.spans[first:]
	clear(spans)
	for sent, previous := 0, -1; ; sent++ {
		id, length, more := r.nextTagged()
		if !more {
			return
		}
		index, known := s.byID[id]
		switch {
		case s.typ.Kind == types.Union: // compilers number branches differently
			index, known = sent, sent < count
		case s.byID == nil: // the type has no ids, so only those that count up are beyond doubt
			if index, known = int(id), true; index <= previous || index >= count {
				r.fail(errIDs)
				return
			}
			previous = index
		}
		switch {
		case !known:
			r.partial = true
		case spans[index].start > 0:
			r.fail(errRepeated)
		default:
			spans[index] = span{r.pos, length}
		}
		r.take(length, 1)
	}
}

// nextTagged reads a member's header, and stops where its value starts.
func (r *reader) nextTagged() (id uint32, length int, more bool) {
	if r.xcdr2() {
		return r.memberHeader()
	}
	for r.err == nil {
		if id, length = r.parameterHeader(); id != ignoredParameter {
			return id, length, id != lastParameter && r.err == nil
		}
		r.take(length, 1)
	}
	return 0, 0, false
}

// The top bits of XCDR2's member header hold a flag and a length code.
const (
	mustUnderstand  = 1 << 31
	lengthCodeShift = 28
	lengthFollows   = 4
)

func (r *reader) memberHeader() (id uint32, length int, more bool) {
	if r.aligned(4) >= r.end {
		r.pos = max(r.pos, r.end)
		return 0, 0, false
	}
	header := uint32(r.unsigned(4))
	switch code := header &^ mustUnderstand >> lengthCodeShift; {
	case code < lengthFollows:
		length = 1 << code
	case code == lengthFollows:
		length = r.count(1, 0)
	default: // the value starts with a count of bytes, or of 4 or 8 bytes
		size, start := [...]int{1, 4, 8}[code-lengthFollows-1], r.pos
		length, r.pos = 4+size*r.count(size, 0), start
	}
	return header & types.MaxID, length, r.err == nil
}

// What parameterHeader gives in place of a member's id.
const (
	lastParameter = types.MaxID + 1 + iota
	ignoredParameter
	vendorParameter
)

// parameterHeader reads what XCDR1 puts before a tagged or optional member.
func (r *reader) parameterHeader() (id uint32, length int) {
	const vendorBit, idBits, extended, listEnd, ignore = 0x8000, 0x3fff, 0x3f01, 0x3f02, 0x3f03
	r.pos = r.aligned(4)
	short := uint32(r.unsigned(2))
	id, length = short&idBits, int(r.unsigned(2))
	switch id {
	case listEnd:
		return lastParameter, 0
	case ignore:
		return ignoredParameter, length
	case extended:
		id = uint32(r.unsigned(4)) & types.MaxID
		length = r.count(1, 0)
	}
	if short&vendorBit != 0 {
		id = vendorParameter
	}
	return id, length
}

// enterOptional reads what precedes an optional member: a flag in XCDR2, and a parameter header in XCDR1.
// The caller leaves the region whether or not the member is present.
func (r *reader) enterOptional() (outer region, present bool) {
	if r.xcdr2() {
		return region{}, r.unsigned(1) != 0
	}
	_, length := r.parameterHeader()
	return r.confineAfresh(length), length > 0
}

// confineAfresh is confine for a value after a header, from which alignment starts anew.
func (r *reader) confineAfresh(length int) region {
	outer := r.confine(length)
	r.origin = r.pos
	return outer
}

// openBranch moves to a union's branch, which is -1 where the discriminator selects none.
func (r *rowReader) openBranch(g *group, branch int) (outer region, present bool) {
	if branch >= 0 {
		return r.openMember(g, 1, false, false)
	}
	r.partial = r.partial || g.tagged && r.spans[g.first+1].start > 0
	return region{}, false
}
