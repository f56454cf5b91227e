package cdr

import (
	"reflect"
	"unsafe"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Codec converts between payloads and the Go struct T. It is safe for concurrent use.
type Codec[T any] struct {
	described *types.Type
	encoding  byte
	plan      []step
	members   [][]step // the same plan member by member, for payloads that may stop early
}

// NewCodec compiles the conversion for T, which types.Of must accept.
func NewCodec[T any]() (*Codec[T], error) {
	goType := reflect.TypeFor[T]()
	t, err := types.Of(goType)
	if err != nil {
		return nil, err
	}
	c := &Codec[T]{described: t, encoding: encodingOf(t)}
	root := place{field: t.Name}
	if c.plan, err = planValue(nil, t, goType, root); err != nil {
		return nil, err
	}
	members, err := types.Members(goType)
	c.members = make([][]step, len(members))
	for i := 0; i < len(members) && err == nil; i++ {
		c.members[i], err = planMember(nil, t.Fields[i], members[i], root)
	}
	return c, err
}

// Type describes T.
func (c *Codec[T]) Type() *types.Type { return c.described }

// Append appends the payload of v to dst. It allocates only to grow dst.
func (c *Codec[T]) Append(dst []byte, v *T) ([]byte, error) {
	var w writer
	w.open(dst, c.encoding)
	return w.finish(w.run(c.plan, unsafe.Pointer(v)))
}

// Decode fills v from payload and keeps no reference to payload. It writes over what v's slices and
// pointers refer to and keeps strings that are unchanged, so decoding into a reused value does not
// allocate. Members that an appendable payload lacks become zero. After an error v is partly filled.
func (c *Codec[T]) Decode(payload []byte, v *T) error {
	var r reader
	if err := r.open(payload); err != nil {
		return err
	}
	if r.framing == types.Final {
		r.run(c.plan, unsafe.Pointer(v))
		return r.err
	}
	for _, member := range c.members {
		if r.exhausted() {
			reset(member, unsafe.Pointer(v))
		} else {
			r.run(member, unsafe.Pointer(v))
		}
	}
	return r.err
}
