package types

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

type (
	position struct{ X float32 }
	common   struct{ Site string }
	reading  struct {
		common
		MoteID  int  `sqlbus:"key"`
		Channel uint `sqlbus:"key,name=ch"`
		At      time.Time
		Where   *position
		Grid    [2][]byte
		Cache   map[int]int `sqlbus:"-"`
		_       int
	}
	chain struct{ Next *chain }
	tree  []tree
)

func TestOf(t *testing.T) {
	want := &Type{Kind: Struct, Name: "reading", Fields: []Field{
		{Name: "site", Type: &Type{Kind: String}},
		{Name: "mote_id", Type: &Type{Kind: Int64}, Key: true},
		{Name: "ch", Type: &Type{Kind: Uint64}, Key: true},
		{Name: "at", Type: &Type{Kind: Time}},
		{Name: "where", Optional: true, Type: &Type{Kind: Struct, Name: "position", Fields: []Field{{Name: "x", Type: &Type{Kind: Float32}}}}},
		{Name: "grid", Type: &Type{Kind: Array, Length: 2, Elem: &Type{Kind: Sequence, Elem: &Type{Kind: Uint8}}}},
	}}
	if got, err := Of(reflect.TypeFor[reading]()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if !want.Keyed() || want.Fields[4].Type.Keyed() {
		t.Error("Keyed is wrong")
	}
}

func TestOfNamesTheFieldItRefuses(t *testing.T) {
	for want, value := range map[string]any{
		"must be a struct":                      7,
		"field A: map[int]int is not supported": struct{ A map[int]int }{},
		"field A: field B: interface {} is not": struct{ A struct{ B any } }{},
		"field A: *int is not supported":        struct{ A []*int }{},
		"field Next: types.chain contains":      chain{},
		"field A: types.tree contains itself":   struct{ A tree }{},
		"field A: an array needs":               struct{ A [0]int }{},
		"field A: struct {} has no exported":    struct{ A struct{} }{},
		`are both named "mote_id"`:              struct{ MoteID, MoteId int }{}, //nolint:revive // the clash is the point
		`field A: unknown word "kye"`: struct {
			A int `sqlbus:"kye"`
		}{},
		"field A: a key cannot be a pointer": struct {
			A *int `sqlbus:"key"`
		}{},
	} {
		if _, err := Of(reflect.TypeOf(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSnakeCase(t *testing.T) {
	for name, want := range map[string]string{
		"MoteID": "mote_id", "HTTPPort": "http_port", "MoteIDs": "mote_ids", "CO2": "co2", "CO2Level": "co2_level", "A_B": "a_b", "ÉtatNo": "état_no",
	} {
		if got := SnakeCase(name); got != want {
			t.Errorf("%s became %s", name, got)
		}
	}
}

func TestMismatch(t *testing.T) {
	record := func(fields ...Field) *Type { return &Type{Kind: Struct, Fields: fields} }
	list := func(kind Kind, length int, elem Kind) *Type {
		return &Type{Kind: kind, Length: length, Elem: &Type{Kind: elem}}
	}
	field := Field{Name: "a", Type: list(Array, 2, Int32)}
	for want, other := range map[string]*Type{
		"": record(Field{Name: "A", Type: list(Array, 2, Enum), Key: true}),
		"field a is named a in one type and named b":    record(Field{Name: "b", Type: field.Type}),
		"field a[] is int32 in one type and float32":    record(Field{Name: "a", Type: list(Array, 2, Float32)}),
		"field a is an array of 2":                      record(Field{Name: "a", Type: list(Array, 3, Int32)}),
		"field a is array in one type and sequence":     record(Field{Name: "a", Type: list(Sequence, 2, Int32)}),
		"field a is required":                           record(Field{Name: "a", Type: field.Type, Optional: true}),
		"the value is final in one type and mutable":    {Kind: Struct, Extensibility: Mutable, Fields: []Field{field}},
		"field a[] is 32 bits wide in one type and 8":   record(Field{Name: "a", Type: &Type{Kind: Array, Length: 2, Elem: &Type{Kind: Enum, Bits: 8}}}),
		"field a is member 0 in one type and member 3":  record(Field{Name: "a", Type: field.Type, ID: 3}),
		"field a is case [] in one type and case [1 2]": record(Field{Name: "a", Type: field.Type, Cases: []int64{2, 1}}),
		"field b is missing":                            record(field, Field{Name: "b", Type: field.Type}),
	} {
		if err := Mismatch(record(field), other); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
