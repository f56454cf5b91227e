package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/idl"
)

func layoutOfIDL(t *testing.T, text string) *cdr.Layout {
	t.Helper()
	typ, err := idl.ParseAnnounced(text)
	must(t, err)
	layout, err := cdr.Flatten(typ)
	must(t, err)
	return layout
}

func payloadsOfRows(t *testing.T, layout *cdr.Layout, rows ...[]cdr.Value) (payloads [][]byte) {
	t.Helper()
	for _, row := range rows {
		payload, err := layout.Append(nil, row)
		must(t, err)
		payloads = append(payloads, payload)
	}
	return payloads
}

func TestUnionsArraysAndWideTextGetTheirColumns(t *testing.T) {
	layout := layoutOfIDL(t, `@bit_bound(8) enum Kind { CIRCLE, BOX }; @bit_bound(9) bitmask Flags { ON };
		union Shape switch (Kind) { case CIRCLE: double radius; case BOX: short sides[2]; }; struct Nothing {};
		@mutable struct S { @key long cell[1][2]; @key Shape shape; Nothing nothing; wchar letter; wstring note; Flags flags; };`)
	null, text := cdr.Value{Null: true}, func(s string) cdr.Value { return cdr.Value{Bytes: []byte(s)} }
	payloads := payloadsOfRows(t, layout,
		[]cdr.Value{{Int: 1}, {Int: -2}, {Int: 0}, {Float: 0.5}, null, null, text("é"), text("a€😀"), {Uint: 257}},
		[]cdr.Value{{Int: 1}, {Int: -2}, {Int: 1}, null, {Int: 3}, {Int: 4}, text("x"), text("\xed\xa0\xbd"), {}})
	bothWays(t, func(t *testing.T, f *fixture) {
		f.load(f.table("shapes", layout), f.samples(payloads))
		f.expect("SELECT cell_0_0, cell_0_1, shape, shape_radius, shape_sides_0, shape_sides_1, letter, note, flags, _extra FROM shapes ORDER BY _seq",
			"1|-2|CIRCLE|0.5|NULL|NULL|é|a€😀|257|NULL", `1|-2|BOX|NULL|3|4|x|NULL|0|{"note":{"hex":"eda0bd"}}`)
		f.expect(`SELECT group_concat(data_type ORDER BY ordinal_position) FROM information_schema.columns
			WHERE table_schema = database() AND table_name = 'shapes' AND left(column_name, 1) != '_'`,
			"int,int,longtext,double,smallint,smallint,longtext,longtext,smallint")

		finder, err := f.Finder(t.Context(), "shapes", []Stream{{ID: 1, Layout: layout}})
		must(t, err)
		key, err := finder.ParseKey([]string{"1", "-2", "CIRCLE"})
		must(t, err)
		if own, ok := finder.AppendKey(nil, 1, &Sample{Payload: payloads[0]}); !ok || Key(own) != key {
			t.Errorf("the sample has the key %q, want %q", own, key)
		}
		row, err := finder.Search(t.Context(), key)
		if must(t, err); row == nil || row.Rank.Seq != 1 {
			t.Errorf("the newest circle is %+v", row)
		}
	})
}

func TestTypeWithoutFieldsIsStored(t *testing.T) {
	layout := layoutOfIDL(t, "struct Tick {};")
	bothWays(t, func(t *testing.T, f *fixture) {
		f.load(f.table("ticks", layout), f.samples(payloadsOfRows(t, layout, nil, nil)))
		f.expect("SELECT _seq FROM ticks ORDER BY _seq", "1", "2")
	})
}

func TestTypeWithThousandsOfFieldsIsStored(t *testing.T) {
	var members strings.Builder
	row := make([]cdr.Value, 5000)
	for i := range row {
		fmt.Fprintf(&members, "double f%d;", i)
		row[i].Float = float64(i) + 0.5
	}
	layout := layoutOfIDL(t, "@mutable struct Wide { "+members.String()+" };")
	bothWays(t, func(t *testing.T, f *fixture) {
		f.load(f.table("wide", layout), f.samples(payloadsOfRows(t, layout, row)))
		f.expect("SELECT f0, f961, json_extract(_extra, '$.f962'), json_extract(_extra, '$.f4999'), json_length(_extra) FROM wide",
			"0.5|961.5|962.5|4999.5|4038")
	})
}
