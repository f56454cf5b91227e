package cdr

import (
	"errors"
	"fmt"
	"math"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// everything is where reading stops when it is to check the whole payload.
const everything = math.MaxInt

var errLeftOver = errors.New("bytes are left after the last field")

// rowReader reads the leaves of a payload into values.
type rowReader struct {
	reader
	values []Value
	wanted int  // reading may stop at this leaf
	quick  bool // only keys need their JSON

	dialect *dialect
	stop    int // reading does stop at this leaf
	current int // the leaf being read
	spans   []span
	buffer  []byte // the text of the row's collections and wide strings
	scratch []byte // a wide string within a collection
	mute    bool   // the collection is only passed over
	visits  int    // of values within collections
}

func (r *rowReader) read(l *Layout, payload []byte) error {
	if !readable(payload) {
		return whyUnreadable(payload)
	}
	dialects := l.dialects[payload[1]/2]
	d, done := &dialects[0], false
	if len(dialects) > 1 {
		d, done = r.likeliestDialect(l, payload, dialects)
	}
	if !done {
		r.attempt(l, payload, d, r.wanted)
	}
	if r.err != nil {
		return r.explain(l)
	}
	return nil
}

func (r *rowReader) explain(l *Layout) error {
	switch {
	case errors.Is(r.err, errLeftOver):
		return fmt.Errorf("%d %w, so the writer's type is not this definition of %s", r.end-r.pos, r.err, l.root.typ.Name)
	case r.current < 0 || r.current >= len(l.Leaves):
		return r.err
	}
	return fmt.Errorf("field %s: %w", l.Leaves[r.current].Name(), r.err)
}

func (r *rowReader) attempt(l *Layout, payload []byte, d *dialect, stop int) {
	r.err, r.partial, r.wary, r.doubtful, r.visits, r.current = nil, false, false, false, 0, -1
	r.dialect, r.stop, r.buffer = d, stop, r.buffer[:0]
	_ = r.open(payload) // the header is known to be readable, and other failures are in r.err
	var g group
	switch root := &l.root; {
	case r.framing != types.Final:
		r.openGroup(&g, root.shape, r.framing)
		r.members(&g, root.parts)
		r.closeGroup(&g)
	case root.typ.Extensibility == types.Appendable && !r.xcdr2():
		r.undelimited(root.parts)
	default:
		r.members(&g, root.parts)
	}
	if stop == everything && !r.exhausted() {
		r.judgeTail(l.root.typ.Extensibility)
	}
}

// judgeTail tells members that the type lacks from padding, which many writers do not declare.
func (r *rowReader) judgeTail(declared types.Extensibility) {
	switch tail := r.data[r.pos:r.end]; {
	case r.framing == types.Mutable:
	case r.framing == types.Appendable:
		r.partial = true
	case r.aligned(4) >= r.end:
		r.doubtful = r.doubtful || !allZero(tail)
	case declared != types.Final:
		r.partial = true
	case len(tail) < 8 && allZero(tail):
		r.doubtful = true
	default:
		r.err = errLeftOver
	}
}

// undelimited reads an outermost appendable struct in XCDR1, where only the payload's end shows its version.
func (r *rowReader) undelimited(members []node) {
	var g group
	for i := range members {
		least := members[i].least
		if members[i].optional {
			least = 4
		}
		if i > 0 && r.aligned(4) >= r.end && r.end-r.pos < least {
			g.mayStop, r.pos = true, max(r.pos, r.end)
		}
		r.members(&g, members[i:i+1])
	}
}

func (r *rowReader) members(g *group, members []node) {
	framed := g.tagged || g.mayStop
	for i := range members {
		m := &members[i]
		if r.err != nil || m.first >= r.stop {
			return
		}
		switch r.current = m.first; {
		case framed || m.optional:
			outer, present := r.openMember(g, i, m.optional, m.key && !m.optional)
			r.memberIf(present, m)
			r.leave(outer)
		case m.role == scalarLeaf: // the common case, without a call between
			r.scalar(m.typ, &r.values[m.first])
		default:
			r.member(m)
		}
	}
}

func (r *rowReader) memberIf(present bool, n *node) {
	if present {
		r.member(n)
		return
	}
	for i := n.first; i < n.end; i++ {
		r.values[i] = Value{Null: true}
	}
}

func (r *rowReader) member(n *node) {
	switch n.role {
	case scalarLeaf:
		r.scalar(n.typ, &r.values[n.first])
	case blobLeaf:
		r.values[n.first] = Value{Bytes: r.take(r.length(n.shape), 1)}
	case jsonLeaf:
		start := len(r.buffer)
		r.mute = r.quick && !n.key
		r.jsonValue(n.shape)
		r.values[n.first] = r.textFrom(start)
	default:
		r.branching(n)
	}
}

func (r *rowReader) branching(n *node) {
	var g group
	if n.typ.Kind == types.Array {
		g.outer = r.enter(hasLengthPrefix(n.typ))
	} else {
		r.openNested(&g, n.shape)
	}
	if n.typ.Kind == types.Union {
		r.union(&g, n)
	} else {
		r.members(&g, n.parts)
	}
	r.closeGroup(&g)
}

func (r *rowReader) union(g *group, n *node) {
	r.memberIf(false, n)
	outer, _ := r.openMember(g, 0, false, true)
	r.scalar(n.typ.Discriminator, &r.values[n.first])
	r.leave(outer)
	branch := n.branch(&r.values[n.first])
	outer, present := r.openBranch(g, branch)
	if present && r.err == nil {
		r.current = n.parts[branch].first
		r.member(&n.parts[branch])
	}
	r.leave(outer)
}

func (r *rowReader) textFrom(start int) Value {
	return Value{Bytes: r.buffer[start:len(r.buffer):len(r.buffer)]}
}

// length gives the number of elements in the collection that comes next.
func (r *reader) length(s *shape) int {
	if s.typ.Kind == types.Array {
		return s.typ.Length
	}
	return r.count(min(s.elem.least, 1), s.typ.Length)
}

func (r *rowReader) scalar(t *types.Type, v *Value) {
	*v = Value{}
	switch t.Kind {
	case types.Bool:
		v.Int = int64(min(r.unsigned(1), 1))
	case types.Char:
		v.Bytes = r.take(1, 1)
	case types.String:
		v.Bytes = r.text(t.Length)
	case types.WideChar, types.WideString:
		start := len(r.buffer)
		r.buffer = r.appendWide(r.buffer, t)
		*v = r.textFrom(start)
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
	case types.Enum:
		v.Int = r.enum(t)
	default:
		v.Int = r.signed(t.Kind.Size())
	}
}

func (r *rowReader) enum(t *types.Type) int64 {
	if t.Bits == 0 {
		return r.signed(4)
	}
	size := standardSize(t)
	if r.dialect.widths == classicWidths {
		size = 4
	}
	value := r.signed(size)
	if _, ok := labelOf(t, value); !ok {
		// Compilers differ on whether a narrow enum has a sign.
		value &= 1<<(8*size) - 1
		r.doubtful = r.doubtful || value>>t.Bits != 0
	}
	return value
}
