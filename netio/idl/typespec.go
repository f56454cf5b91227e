package idl

import (
	"math"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var builtinKinds = map[string]types.Kind{
	"boolean": types.Bool, "char": types.Char, "octet": types.Uint8, "string": types.String,
	"float": types.Float32, "double": types.Float64, "wchar": types.WideChar, "wstring": types.WideString,
	"short": types.Int16, "long": types.Int32, "long long": types.Int64,
	"unsigned short": types.Uint16, "unsigned long": types.Uint32, "unsigned long long": types.Uint64,
	"int8": types.Int8, "int16": types.Int16, "int32": types.Int32, "int64": types.Int64,
	"uint8": types.Uint8, "uint16": types.Uint16, "uint32": types.Uint32, "uint64": types.Uint64,
}

var unsupportedBuiltins = map[string]string{
	"long double": "long doubles", "fixed": "fixed-point numbers", "any": "values of type any", "Object": "object references",
}

func (r *resolver) typeOf(scope string, spec *typeSpec) (*types.Type, error) {
	t, err := r.plainTypeOf(scope, spec)
	if err != nil || !spec.Annotations.has(timeAnnotation) {
		return t, err
	}
	if t = asTime(t, types.MaxDepth); t == nil {
		return nil, errorAt(spec.Pos, "@%s needs an int64, or a collection of them", timeAnnotation)
	}
	return t, nil
}

// asTime copies t with Time in place of its innermost Int64, or gives nil when it has none.
func asTime(t *types.Type, depth int) *types.Type {
	if t.Kind == types.Int64 || t.Kind == types.Time {
		return &types.Type{Kind: types.Time}
	}
	if t.Elem == nil || depth == 0 {
		return nil
	}
	collection := *t
	if collection.Elem = asTime(t.Elem, depth-1); collection.Elem == nil {
		return nil
	}
	return &collection
}

func (r *resolver) plainTypeOf(scope string, spec *typeSpec) (*types.Type, error) {
	name := spec.Name + strings.Join(spec.Words, " ")
	switch kind := builtinKinds[name]; {
	case spec.Elem != nil:
		elem, err := r.typeOf(scope, spec.Elem)
		if err != nil {
			return nil, err
		}
		return r.bounded(scope, &types.Type{Kind: types.Sequence, Elem: elem, Masks: r.masks[elem]}, spec.ElemBound)
	case spec.Map != nil:
		return nil, unsupported(spec.Pos, "maps")
	case unsupportedBuiltins[name] != "":
		return nil, unsupported(spec.Pos, unsupportedBuiltins[name])
	case spec.Bound != nil && kind != types.String && kind != types.WideString:
		return nil, errorAt(spec.Pos, "%s takes no bound", name)
	case kind != 0:
		return r.bounded(scope, &types.Type{Kind: kind}, spec.Bound)
	}
	s, err := r.lookup(scope, spec.Pos, name)
	if err != nil {
		return nil, err
	}
	if s.typ == nil {
		return nil, errorAt(spec.Pos, "%s is a constant, not a type", name)
	}
	return s.typ, nil
}

func (r *resolver) bounded(scope string, t *types.Type, b *bound) (*types.Type, error) {
	if b == nil {
		return t, nil
	}
	length, err := r.evaluateWithin(scope, b.Tokens[0].Pos, b.Tokens, 1, math.MaxInt32)
	t.Length = int(length)
	return t, err
}

func (r *resolver) withDimensions(scope string, t *types.Type, d *declarator) (*types.Type, error) {
	for i := len(d.Dimensions) - 1; i >= 0; i-- {
		length, err := r.evaluateWithin(scope, d.Pos, d.Dimensions[i].Tokens, 1, math.MaxInt32)
		if err != nil {
			return nil, err
		}
		t = &types.Type{Kind: types.Array, Elem: t, Length: int(length), Masks: r.masks[t]}
	}
	return t, nil
}
