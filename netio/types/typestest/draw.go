// Package typestest draws types from the whole model, for property tests.
package typestest

import (
	"math"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

var (
	scalars = rapid.SampledFrom([]types.Kind{
		types.Int32, types.String, types.Enum, types.WideString, types.Float64, types.Uint8, types.Bool, types.Char, types.WideChar,
		types.Int8, types.Int16, types.Uint16, types.Uint32, types.Int64, types.Uint64, types.Float32, types.Time,
	})
	anyKind = rapid.OneOf(scalars, rapid.SampledFrom([]types.Kind{types.Struct, types.Sequence, types.Union, types.Array}))
)

// Struct draws a struct with at most depth levels within its fields, in which everything is named from names.
func Struct(t *rapid.T, names *rapid.Generator[string], depth int) *types.Type {
	typ := &types.Type{Kind: types.Struct, Name: names.Draw(t, "struct"), Extensibility: types.Extensibility(rapid.IntRange(0, 2).Draw(t, "extensibility"))}
	ids := rapid.SliceOfNDistinct(rapid.Uint32Max(types.MaxID), 4, 4, rapid.ID).Draw(t, "ids")
	for i, name := range rapid.SliceOfNDistinct(names, 0, 4, rapid.ID).Draw(t, "fields") {
		role := rapid.IntRange(0, 2).Draw(t, "role")
		typ.Fields = append(typ.Fields, types.Field{Name: name, Type: member(t, names, depth), Key: role == 1, Optional: role == 2})
		if typ.Extensibility == types.Mutable {
			typ.Fields[i].ID = ids[i]
		}
	}
	return typ
}

func member(t *rapid.T, names *rapid.Generator[string], depth int) *types.Type {
	kinds := anyKind
	if depth == 0 {
		kinds = scalars
	}
	typ := &types.Type{Kind: kinds.Draw(t, "kind")}
	switch typ.Kind {
	case types.Struct:
		return Struct(t, names, depth-1)
	case types.Union:
		return union(t, names, depth-1)
	case types.Array:
		typ.Elem, typ.Length = member(t, names, depth-1), rapid.IntRange(1, 5).Draw(t, "length")
	case types.Sequence:
		typ.Elem, typ.Length = member(t, names, depth-1), rapid.IntRange(0, 2).Draw(t, "bound")
	case types.String, types.WideString:
		typ.Length = rapid.IntRange(0, 2).Draw(t, "bound")
	case types.Enum:
		typ.Name, typ.Bits = names.Draw(t, "enum"), 8*rapid.IntRange(0, 2).Draw(t, "bytes")
		for _, name := range rapid.SliceOfN(names, 1, 3).Draw(t, "labels") {
			typ.Labels = append(typ.Labels, types.Label{Name: name, Value: int32(Values(typ).Draw(t, "value"))})
		}
	}
	typ.Masks = typ.Elem != nil && typ.Elem.Kind.Unsigned() && rapid.Bool().Draw(t, "masks")
	return typ
}

func union(t *rapid.T, names *rapid.Generator[string], depth int) *types.Type {
	typ := Struct(t, names, depth)
	if typ.Kind, typ.Discriminator = types.Union, member(t, names, 0); !typ.Discriminator.Kind.Discriminates() {
		typ.Discriminator = &types.Type{Kind: types.Char}
	}
	fallback, taken := rapid.IntRange(0, 4).Draw(t, "default"), map[int64]bool{}
	for i := range typ.Fields {
		f := &typ.Fields[i]
		f.Key, f.Optional, f.Default = false, false, i == fallback
		for _, value := range rapid.SliceOfN(Values(typ.Discriminator), 1, 2).Draw(t, "cases") {
			if !taken[value] {
				f.Cases, taken[value] = append(f.Cases, value), true
			}
		}
	}
	return typ
}

// Values draws what an integer, boolean, character or enum can hold, as Field.Cases has it.
func Values(t *types.Type) *rapid.Generator[int64] {
	bits := 8 * t.Kind.Size()
	switch {
	case t.Bits > 0:
		return rapid.Int64Range(0, 1<<t.Bits-1)
	case t.Kind == types.Bool:
		return rapid.Int64Range(0, 1)
	case t.Kind == types.Char:
		return rapid.Int64Range(0, math.MaxInt8)
	case t.Kind == types.WideChar:
		return rapid.Int64Range(0, 0xd7ff)
	case bits == 64:
		return rapid.Int64()
	case t.Kind.Unsigned():
		return rapid.Int64Range(0, 1<<bits-1)
	}
	return rapid.Int64Range(-1<<(bits-1), 1<<(bits-1)-1)
}
