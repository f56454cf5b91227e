package cdr

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

func TestLeaves(t *testing.T) {
	l := layoutOf(`struct P { long x, y; }; struct K { @key long id; long other; };
		struct S { @key P whole; @key K part; K none; @optional P maybe; octet raw[4]; @sqlbus_time int64 at; };`)
	var got []string
	for _, leaf := range l.Leaves {
		got = append(got, leaf.Name()+map[bool]string{true: "!"}[leaf.Key]+map[bool]string{true: "?"}[leaf.Nullable]+map[bool]string{true: "#"}[leaf.Blob()])
	}
	if want := "[whole_x! whole_y! part_id! part_other none_id none_other maybe_x? maybe_y? raw# at?]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}

func TestRowsRoundTrip(t *testing.T) {
	l := layoutOf(`@appendable struct Inner { octet a; double b; };
		@appendable struct S { char c; @optional Inner inner; @optional string s; int16 i; uint64 u; float f; boolean ok; sequence<octet> raw; @sqlbus_time int64 at; };`)
	rapid.Check(t, func(t *rapid.T) {
		bytes := func(least, most int) Value {
			return Value{Bytes: rapid.SliceOfN(rapid.Byte(), least, most).Draw(t, "bytes")}
		}
		want := []Value{
			bytes(1, 1), {Uint: uint64(rapid.Uint8().Draw(t, "a"))}, {Float: rapid.Float64().Draw(t, "b")}, bytes(0, 9),
			{Int: int64(rapid.Int16().Draw(t, "i"))}, {Uint: rapid.Uint64().Draw(t, "u")}, {Float: float64(rapid.Float32().Draw(t, "f"))},
			{Int: 1}, bytes(0, 9), {Int: rapid.Int64Min(zeroTime+1).Draw(t, "at")},
		}
		for _, group := range [][]int{{1, 2}, {3}, {9}} {
			if rapid.Bool().Draw(t, "null") {
				for _, i := range group {
					want[i] = Value{Null: true}
				}
			}
		}
		if got, err := l.NewDecoder().Decode(must(l.Append(nil, want))); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestRowsThatDoNotFitAreRefused(t *testing.T) {
	for _, c := range []struct {
		member string
		value  Value
		want   error
	}{
		{"int8 x", Value{Int: 128}, errRange},
		{"uint16 x", Value{Uint: 1 << 16}, errRange},
		{"long x", Value{Null: true}, errNull},
		{"string<1> x", Value{Bytes: []byte("ab")}, errBound},
		{"sequence<long> x", Value{Bytes: []byte("[]")}, errCollection},
	} {
		if _, err := layoutOf("struct S { "+c.member+"; };").Append(nil, []Value{c.value}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", c.member, err)
		}
	}
}

func TestPayloadsThatDoNotFitAreRefused(t *testing.T) {
	d := layoutOf("struct S { string<2> s; };").NewDecoder()
	for payload, want := range map[string]string{
		"00010000 04000000 61626300":                   "field s: a string or sequence is longer than its bound",
		"00010000 02000000 61620000":                   "does not end in a zero byte",
		"00010000 ffffffff":                            "ends before its type does",
		"00030000 07000000 023f0000":                   "give the type @mutable and its ids",
		"00010000 01000000 00000000 07000000":          "7 bytes are left after the last field, so the writer's type is not this definition of S",
		"00010000 01000000 00000000 00000000 00000000": "11 bytes are left",
		"12340000 00000000":                            "unknown encapsulation 0x1234",
	} {
		if _, err := d.Decode(unhex(payload)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", payload, err)
		}
	}
}

func TestVersionsOfAnAppendableStruct(t *testing.T) {
	version := func(members string) *Layout {
		return layoutOf("@appendable struct I { " + members + " }; struct S { I i; @optional long last; };")
	}
	older, newer := version("short a;"), version("short a; double b;")
	if got := rowText(t, newer, must(older.Append(nil, []Value{{Int: 1}, {Int: 3}}))); got != "i_a=1 i_b=NULL last=3" {
		t.Error(got)
	}
	if got := rowText(t, older, must(newer.Append(nil, []Value{{Int: 1}, {Float: 2}, {Int: 3}}))); got != "i_a=1 last=3" {
		t.Error(got)
	}
}

func TestCollectionsAreValidJSON(t *testing.T) {
	type lists struct {
		Floats []float32
		Texts  []string
	}
	codec := must(NewCodec[lists]())
	value := lists{[]float32{0.1, 1e30, float32(math.NaN()), float32(math.Inf(-1))}, []string{"é\"\x1b\xff"}}
	got := rowText(t, must(Flatten(codec.Type())), must(codec.Append(nil, &value)))
	if want := `floats=[0.1,1e+30,"NaN","-Infinity"] texts=["é\"\u001b` + "\ufffd" + `"]`; got != want {
		t.Error(got)
	}
}

func TestLongNamesCannotInflateJSON(t *testing.T) {
	elem := &types.Type{Kind: types.Struct, Fields: []types.Field{{Name: strings.Repeat("x", 50000), Type: &types.Type{Kind: types.Bool}}}}
	list := &types.Type{Kind: types.Array, Length: 1000, Elem: elem}
	d := decoderOf(&types.Type{Kind: types.Struct, Fields: []types.Field{{Name: "a", Type: list}}})
	if _, err := d.Decode(make([]byte, headerSize+1000)); !errors.Is(err, errJSONSize) {
		t.Errorf("got %v", err)
	}
}

func TestKeys(t *testing.T) {
	d := layoutOf("struct S { sequence<short> before; @key long id; @key string name; long after; };").NewDecoder()
	little := unhex("00010000 01000000 09000000 07000000 02000000 61000000 01000000")
	key := must(d.Key(little))
	for payload, same := range map[string]bool{
		"00000000 00000000 00000007 00000002 61000000 00000002": true,
		"00000000 00000000 00000008 00000002 61000000 00000002": false,
		"00000000 00000000 00000007 00000002 62000000 00000002": false,
	} {
		if got := must(d.Key(unhex(payload))); (got == key) != same {
			t.Errorf("%s has the key %x beside %x", payload, got, key)
		}
	}
	if allocations := testing.AllocsPerRun(10, func() { must(d.Key(little)) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
	if got := must(layoutOf("struct S { long x; };").NewDecoder().Key(little)); got != [16]byte{} {
		t.Errorf("a type without keys has the key %x", got)
	}
}
