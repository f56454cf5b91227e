package ros

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Definition is a struct whose nested messages may be only named.
type Definition struct {
	Name    string // canonical
	Place   string // where it is written, for messages
	Refusal error  // why it cannot be used, if it cannot

	typ    *types.Type
	uses   map[*types.Type]use // by the empty structs that stand in for them
	varies bool                // between releases, which only an outermost struct can tolerate
}

type use struct {
	place    string
	fallback string // a name to try if the first is unknown
}

// Whole is the definition of a type that lacks nothing.
func Whole(t *types.Type, place string) *Definition {
	return &Definition{Name: Canonical(t.Name), Place: place, typ: t}
}

func (d *Definition) refer(name string, u use) *types.Type {
	standIn := &types.Type{Kind: types.Struct, Name: name}
	if d.uses == nil {
		d.uses = map[*types.Type]use{}
	}
	d.uses[standIn] = u
	return standIn
}

// Uses lists the messages that d names.
func (d *Definition) Uses() []string {
	names := map[string]bool{}
	for standIn := range d.uses {
		names[standIn.Name] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// Same reports whether two definitions say the same, as a .msg file and the IDL made from it do.
func (d *Definition) Same(other *Definition) bool { return reflect.DeepEqual(d.typ, other.typ) }

// ErrUnknown means that a Linker has no definition of the name that it was asked for.
var ErrUnknown = errors.New("unknown type")

// Linker turns definitions into types, and remembers them. It is not safe for concurrent use.
type Linker struct {
	find func(name string) *Definition
	done map[*Definition]linked
}

type linked struct {
	typ *types.Type
	err error
}

// NewLinker takes a function that gives the definition of a canonical name, or nil.
func NewLinker(find func(name string) *Definition) *Linker {
	return &Linker{find, map[*Definition]linked{}}
}

// Type returns the type of a name in any spelling.
func (l *Linker) Type(name string) (*types.Type, error) {
	d := l.find(Canonical(name))
	if d == nil {
		return nil, ErrUnknown
	}
	return l.link(d)
}

func (l *Linker) link(d *Definition) (*types.Type, error) {
	if d.Refusal != nil {
		return nil, d.Refusal
	}
	if result, ok := l.done[d]; ok {
		return result.typ, result.err
	}
	l.done[d] = linked{err: fmt.Errorf("%s: %s contains itself", d.Place, ShownType(d.Name))}
	t, err := replace(d.typ, func(part *types.Type) (*types.Type, error) {
		if u, named := d.uses[part]; named {
			return l.nested(part.Name, u)
		}
		return nil, nil
	})
	if err == nil {
		if err = t.Check(); err != nil {
			t, err = nil, fmt.Errorf("%s: %w", d.Place, err)
		}
	}
	l.done[d] = linked{t, err}
	return t, err
}

func (l *Linker) nested(name string, u use) (*types.Type, error) {
	d := l.find(name)
	if d == nil && u.fallback != "" {
		d = l.find(u.fallback)
	}
	switch {
	case d == nil:
		return nil, fmt.Errorf("%s: %s is unknown: add its package too, or source the ROS installation that has it", u.place, ShownType(name))
	case d.varies:
		return nil, fmt.Errorf("%s: %s differs between ROS releases: add the file of yours too, or source your ROS installation", u.place, ShownType(name))
	}
	return l.link(d)
}

// replace gives t with each part inside it for which swap returns a type exchanged for that type. It copies only what
// changes, since the structs of a file share their parts.
func replace(t *types.Type, swap func(*types.Type) (*types.Type, error)) (*types.Type, error) {
	exchange := func(part *types.Type) (*types.Type, error) {
		if other, err := swap(part); other != nil || err != nil {
			return other, err
		}
		return replace(part, swap)
	}
	if t.Elem != nil {
		elem, err := exchange(t.Elem)
		if err != nil {
			return nil, err
		} else if elem == t.Elem {
			return t, nil
		}
		copied := *t
		copied.Elem = elem
		return &copied, nil
	}
	result := t
	for i, f := range t.Fields {
		part, err := exchange(f.Type)
		if err != nil {
			return nil, err
		}
		if part == f.Type {
			continue
		}
		if result == t {
			result = new(*t)
			result.Fields = slices.Clone(t.Fields)
		}
		result.Fields[i].Type = part
	}
	return result, nil
}
