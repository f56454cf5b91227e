package idl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// maxScopedName bounds the text that each declaration and each lookup copies.
const maxScopedName = 512

// symbol is a type or, without typ, a constant. Its err is reported only where it is used.
type symbol struct {
	name      string
	pos       lexer.Position
	typ       *types.Type
	value     int64 // of a constant, or the width of a bit set
	err       error
	forward   bool // declared, and not yet defined
	construct bool // of a kind that is not supported, as is everything inside it
}

// check says why a struct cannot be a topic's type, if it cannot.
func (s *symbol) check() error {
	var cause *refusal
	if errors.As(s.err, &cause) {
		return &refusal{cause.pos, fmt.Sprintf("%s, so struct %s cannot be used", cause.reason, s.name)}
	}
	if err := s.typ.Check(); err != nil {
		return &refusal{s.pos, fmt.Sprintf("struct %s cannot be used: %v", s.name, err)}
	}
	return nil
}

// resolver turns definitions into types. A scope is "" or a module's scoped name followed by "::".
type resolver struct {
	symbols     map[string]*symbol
	structs     []*symbol
	spareFields int                  // inheritance and key lists copy fields
	labels      map[string]int64     // the values of enums and bit masks; a declaration of the same name hides one
	masks       map[*types.Type]bool // the integers that stand for bit masks
	hashedIDs   bool                 // the open modules say @autoid(HASH)
}

func unescape(name string) string {
	return strings.ReplaceAll(strings.TrimPrefix(name, "_"), "::_", "::")
}

func (r *resolver) definitions(scope string, list []*definition) error {
	for _, d := range list {
		if err := r.definition(scope, d); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) definition(scope string, d *definition) error {
	switch {
	case len(scope) > maxScopedName:
		return errorAt(d.Pos, "the module's name is longer than %d bytes", maxScopedName)
	case d.Module != nil:
		defer func(around bool) { r.hashedIDs = around }(r.hashedIDs)
		r.hashedIDs = d.Annotations.hashesIDs(r.hashedIDs)
		return r.definitions(scope+unescape(d.Module.Name)+"::", d.Module.Definitions)
	case d.Keylist != nil:
		return r.keylist(scope, d.Pos, d.Keylist)
	case d.Struct != nil:
		return r.declareStruct(scope, d)
	case d.Union != nil:
		return r.declareUnion(scope, d)
	case d.Bitmask != nil:
		t, err := r.bitmask(scope, d)
		r.masks[t] = true
		return r.declare(scope, d.Bitmask.Name, &symbol{pos: d.Pos, typ: t, err: err})
	case d.Bitset != nil:
		bits, err := r.bitsetWidth(scope, d)
		return r.declare(scope, d.Bitset.Name, &symbol{pos: d.Pos, typ: holderOf(bits), value: bits, err: err})
	case d.Enum != nil:
		t, err := r.enum(scope, d)
		return r.declare(scope, d.Enum.Name, &symbol{pos: d.Pos, typ: t, err: err})
	case d.Typedef != nil:
		return r.typedef(scope, d)
	case d.Const != nil:
		// Constants of other types are common and harmless until one is used as a number.
		s := &symbol{pos: d.Pos}
		value, unusable := r.evaluate(scope, d.Pos, d.Const.Value.Tokens)
		err := r.declare(scope, d.Const.Name, s)
		s.value, s.err = value, unusable
		return err
	case d.Other.Keyword == "@annotation":
		return nil
	default:
		s := &symbol{pos: d.Pos, err: unsupported(d.Pos, d.Other.Keyword+"s"), forward: true, construct: true}
		return r.declare(scope, d.Other.Name, s)
	}
}

// declare returns the symbol's error at once if that is a mistake, as opposed to an unsupported construct.
func (r *resolver) declare(scope, name string, s *symbol) error {
	if s.err != nil && !errors.Is(s.err, errors.ErrUnsupported) {
		return s.err
	}
	s.name = scope + unescape(name)
	if old := r.symbols[s.name]; old != nil && !old.forward {
		if s.forward {
			return nil
		}
		return errorAt(s.pos, "%s is already defined at %v", s.name, old.pos)
	}
	r.symbols[s.name] = s
	return nil
}

func (r *resolver) typedef(scope string, d *definition) error {
	spec := d.Typedef.Type
	spec.Annotations = append(spec.Annotations, d.Annotations...)
	base, baseErr := r.typeOf(scope, spec)
	for _, declared := range d.Typedef.Declarators {
		s := &symbol{pos: declared.Pos, err: baseErr}
		if baseErr == nil {
			s.typ, s.err = r.withDimensions(scope, base, declared)
		}
		// The IDL that ROS 2 generates repeats the same array typedef in every file that needs it.
		if old := r.symbols[scope+unescape(declared.Name)]; old != nil && sameShape(old.typ, s.typ) {
			continue
		}
		if err := r.declare(scope, declared.Name, s); err != nil {
			return err
		}
	}
	return nil
}

func sameShape(a, b *types.Type) bool {
	for range types.MaxDepth {
		if a == nil || b == nil || a.Kind != b.Kind || a.Length != b.Length || a.Name != b.Name {
			break
		}
		if a.Elem == nil {
			return true
		}
		a, b = a.Elem, b.Elem
	}
	return false
}

// lookup searches scope and then the scopes around it.
func (r *resolver) lookup(scope string, pos lexer.Position, name string) (*symbol, error) {
	if len(name) > 2*maxScopedName {
		return nil, errorAt(pos, "a name is longer than %d bytes", 2*maxScopedName)
	}
	name, absolute := strings.CutPrefix(unescape(name), "::")
	if absolute {
		scope = ""
	}
	for {
		if s := r.symbols[scope+name]; s != nil {
			return s, s.err
		}
		if value, ok := r.labels[scope+name]; ok {
			return &symbol{value: value}, nil
		}
		if s := r.symbols[strings.TrimSuffix(scope+enclosing(name), "::")]; s != nil && s.construct {
			return s, s.err
		}
		if scope == "" {
			return nil, errorAt(pos, "%s is not defined", name)
		}
		scope = enclosing(strings.TrimSuffix(scope, "::"))
	}
}

// enclosing gives the scope of a scoped name.
func enclosing(name string) string { return name[:strings.LastIndexByte(name, ':')+1] }

func (r *resolver) lookupStruct(scope string, pos lexer.Position, name string) (*types.Type, error) {
	s, err := r.lookup(scope, pos, name)
	if err != nil {
		return nil, err
	}
	if s.typ == nil || s.typ.Kind != types.Struct {
		return nil, errorAt(pos, "%s is not a struct", name)
	}
	return s.typ, nil
}
