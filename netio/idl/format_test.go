package idl

import (
	"flag"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/types/typestest"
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

func TestParseAnnouncedReversesFormat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := typestest.Struct(t, anyName, 4)
		if got, err := ParseAnnounced(Format(want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%v in\n%s", err, Format(want))
		}
	})
}

func TestDamagedTextGivesAnErrorOrAUsableType(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := Format(typestest.Struct(t, anyName, 2))
		from := rapid.IntRange(0, len(text)).Draw(t, "from")
		to := rapid.IntRange(from, len(text)).Draw(t, "to")
		patch := rapid.SampledFrom([]string{"", "@", "(", ")", "<", "::", "#", "\n#pragma keylist ", "@value()", "@bit_bound ", "case ", "''", "@hashid", "@id "}).Draw(t, "patch")
		if typ, err := ParseAnnounced(text[:from] + patch + text[to:]); err == nil && typ.Check() != nil {
			t.Fatal(typ.Check())
		}
	})
}
