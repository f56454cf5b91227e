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
	kinds := rapid.IntRange(int(types.Bool), int(types.Time))
	if depth > 0 {
		kinds = rapid.OneOf(kinds, rapid.IntRange(int(types.Array), int(types.Struct)))
	}
	typ := &types.Type{Kind: types.Kind(kinds.Draw(t, "kind"))}
	switch typ.Kind {
	case types.Struct:
		return drawStruct(t, depth-1)
	case types.Array:
		typ.Elem, typ.Length = drawType(t, depth-1), rapid.IntRange(1, 3).Draw(t, "length")
	case types.Sequence:
		typ.Elem, typ.Length = drawType(t, depth-1), rapid.IntRange(0, 2).Draw(t, "bound")
	case types.String:
		typ.Length = rapid.IntRange(0, 2).Draw(t, "bound")
	case types.Enum:
		typ.Name = anyName.Draw(t, "enum")
		for _, name := range rapid.SliceOfN(anyName, 1, 3).Draw(t, "labels") {
			typ.Labels = append(typ.Labels, types.Label{Name: name, Value: rapid.Int32().Draw(t, "value")})
		}
	}
	return typ
}

func drawStruct(t *rapid.T, depth int) *types.Type {
	typ := &types.Type{Kind: types.Struct, Name: anyName.Draw(t, "struct"), Extensibility: types.Extensibility(rapid.IntRange(0, 1).Draw(t, "extensibility"))}
	for _, name := range rapid.SliceOfNDistinct(anyName, 1, 4, rapid.ID).Draw(t, "fields") {
		role := rapid.IntRange(0, 2).Draw(t, "role")
		typ.Fields = append(typ.Fields, types.Field{Name: name, Type: drawType(t, depth), Key: role == 1, Optional: role == 2})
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
		patch := rapid.SampledFrom([]string{"", "@", "(", ")", "<", "::", "#", "\n#pragma keylist ", "@value()", "@bit_bound "}).Draw(t, "patch")
		if typ, err := ParseAnnounced(text[:from] + patch + text[to:]); err == nil && typ.Check() != nil {
			t.Fatal(typ.Check())
		}
	})
}
