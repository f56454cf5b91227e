package idl

import (
	"flag"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

var anyName = rapid.OneOf(
	rapid.SampledFrom([]string{"a", "A", "a::b", "a::a", "struct", "Map", "long::int8", "_a", "sqlbus_1", "sqlbus_2", "annotation", "Box[int]", "\xff \"°C\""}),
	rapid.StringN(1, 6, -1),
)

func drawType(t *rapid.T, depth int) *types.Type {
	kinds := rapid.OneOf(rapid.Map(rapid.Uint8Range(uint8(types.Bool), uint8(types.Time)), func(k uint8) types.Kind { return types.Kind(k) }),
		rapid.SampledFrom([]types.Kind{types.WideChar, types.WideString, types.Enum}))
	if depth > 0 {
		kinds = rapid.OneOf(kinds, rapid.SampledFrom([]types.Kind{types.Array, types.Sequence, types.Struct, types.Union}))
	}
	typ := &types.Type{Kind: kinds.Draw(t, "kind")}
	switch typ.Kind {
	case types.Struct:
		return drawStruct(t, depth-1)
	case types.Union:
		return drawUnion(t, depth-1)
	case types.Array:
		typ.Elem, typ.Length = drawType(t, depth-1), rapid.IntRange(1, 3).Draw(t, "length")
	case types.Sequence:
		typ.Elem, typ.Length = drawType(t, depth-1), rapid.IntRange(0, 2).Draw(t, "bound")
	case types.String, types.WideString:
		typ.Length = rapid.IntRange(0, 2).Draw(t, "bound")
	case types.Enum:
		typ.Name, typ.Bits = anyName.Draw(t, "enum"), 8*rapid.IntRange(0, 2).Draw(t, "bytes")
		for _, name := range rapid.SliceOfN(anyName, 1, 3).Draw(t, "labels") {
			typ.Labels = append(typ.Labels, types.Label{Name: name, Value: rapid.Int32().Draw(t, "value")})
		}
	}
	typ.Masks = typ.Elem != nil && typ.Elem.Kind.Unsigned() && rapid.Bool().Draw(t, "masks")
	return typ
}

func drawStruct(t *rapid.T, depth int) *types.Type {
	typ := &types.Type{Kind: types.Struct, Name: anyName.Draw(t, "struct"), Extensibility: types.Extensibility(rapid.IntRange(0, 2).Draw(t, "extensibility"))}
	ids := rapid.SliceOfNDistinct(rapid.Uint32Max(types.MaxID), 4, 4, rapid.ID).Draw(t, "ids")
	for i, name := range rapid.SliceOfNDistinct(anyName, 0, 4, rapid.ID).Draw(t, "fields") {
		role := rapid.IntRange(0, 2).Draw(t, "role")
		typ.Fields = append(typ.Fields, types.Field{Name: name, Type: drawType(t, depth), Key: role == 1, Optional: role == 2})
		if typ.Extensibility == types.Mutable {
			typ.Fields[i].ID = ids[i]
		}
	}
	return typ
}

func drawUnion(t *rapid.T, depth int) *types.Type {
	typ := drawStruct(t, depth)
	typ.Kind = types.Union
	if typ.Discriminator = drawType(t, 0); !typ.Discriminator.Kind.Discriminates() {
		typ.Discriminator = &types.Type{Kind: types.Char}
	}
	cases := rapid.SliceOfNDistinct(rapid.Int64(), 8, 8, rapid.ID).Draw(t, "cases")
	fallback := rapid.IntRange(0, 4).Draw(t, "default")
	for i := range typ.Fields {
		f := &typ.Fields[i]
		f.Key, f.Optional, f.Default = false, false, i == fallback
		f.Cases = append(f.Cases, cases[2*i:][:rapid.IntRange(0, 2).Draw(t, "labels")]...)
	}
	return typ
}

func TestParseAnnouncedReversesFormat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := drawStruct(t, 4)
		if got, err := ParseAnnounced(Format(want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%v in\n%s", err, Format(want))
		}
	})
}

func TestDamagedTextGivesAnErrorOrAUsableType(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := Format(drawStruct(t, 2))
		from := rapid.IntRange(0, len(text)).Draw(t, "from")
		to := rapid.IntRange(from, len(text)).Draw(t, "to")
		patch := rapid.SampledFrom([]string{"", "@", "(", ")", "<", "::", "#", "\n#pragma keylist ", "@value()", "@bit_bound ", "case ", "''", "@hashid", "@id "}).Draw(t, "patch")
		if typ, err := ParseAnnounced(text[:from] + patch + text[to:]); err == nil && typ.Check() != nil {
			t.Fatal(typ.Check())
		}
	})
}
