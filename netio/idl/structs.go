package idl

import (
	"errors"
	"slices"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// declareEarly stands for a struct or union until its definition is complete.
func (r *resolver) declareEarly(scope, name string, pos lexer.Position) error {
	return r.declare(scope, name, &symbol{pos: pos, forward: true, err: unsupported(pos, "recursive types and types used before their definition")})
}

func (r *resolver) declareStruct(scope string, d *definition) error {
	if err := r.declareEarly(scope, d.Struct.Name, d.Pos); err != nil || !d.Struct.Defined {
		return err
	}
	s := &symbol{pos: d.Pos}
	s.typ, s.err = r.structure(scope, d)
	r.structs = append(r.structs, s)
	return r.declare(scope, d.Struct.Name, s)
}

func (r *resolver) structure(scope string, d *definition) (*types.Type, error) {
	name, err := d.Annotations.name(scope + unescape(d.Struct.Name))
	if err != nil {
		return nil, err
	}
	t := &types.Type{Kind: types.Struct, Name: name, Extensibility: d.Annotations.extensibility()}
	if d.Struct.Base != "" {
		base, err := r.lookupStruct(scope, d.Pos, d.Struct.Base)
		if err != nil {
			return nil, err
		}
		t.Extensibility = max(t.Extensibility, base.Extensibility)
		if t.Fields, err = r.copyFields(d.Pos, base); err != nil {
			return nil, err
		}
	}
	list := r.newFieldList(scope, d, t)
	for _, m := range d.Struct.Members {
		if err := list.add(m); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (r *resolver) copyFields(pos lexer.Position, t *types.Type) ([]types.Field, error) {
	return slices.Clone(t.Fields), r.revisit(pos, len(t.Fields))
}

// revisit accounts for work on fields that the text does not spell out again.
func (r *resolver) revisit(pos lexer.Position, fields int) error {
	if r.spareFields -= fields; r.spareFields < 0 {
		return errorAt(pos, "inheritance and key lists repeat too many fields")
	}
	return nil
}

// keylist applies "#pragma keylist STRUCT FIELD...", in which a field may be a path such as a.b.
func (r *resolver) keylist(scope string, pos lexer.Position, list *keylist) error {
	t, err := r.lookupStruct(scope, pos, list.Struct)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	for i := 0; i < len(list.Keys) && err == nil; i++ {
		err = r.markKey(pos, t, list.Keys[i].Names)
	}
	return err
}

func (r *resolver) markKey(pos lexer.Position, t *types.Type, path []string) (err error) {
	i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == unescape(path[0]) })
	switch {
	case i < 0:
		return errorAt(pos, "the key list names %s, which is not a field", path[0])
	case t.Fields[i].Optional:
		return errorAt(pos, "the key list names %s, which is optional", path[0])
	}
	f := &t.Fields[i]
	wasKey := f.Key
	if f.Key = true; len(path) == 1 {
		return r.revisit(pos, i)
	}
	// Other users of the nested struct must not gain the key, and its own keys must not join the list.
	nested := *f.Type
	if nested.Fields, err = r.copyFields(pos, f.Type); err != nil {
		return err
	}
	for j := range nested.Fields {
		nested.Fields[j].Key = nested.Fields[j].Key && wasKey
	}
	f.Type = &nested
	return r.markKey(pos, &nested, path[1:])
}
