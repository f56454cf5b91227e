package cdr

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type (
	small struct {
		Flag  bool
		Count int16
		Value float64 `sqlbus:"key"`
		Name  string
		Steps []uint16
	}
	sparse struct {
		A *int16
		B *float64
		C *int16
	}
	point struct {
		X int8
		Y float64
	}
	dense struct {
		A, B    uint32
		C       uint8
		Ignored int `sqlbus:"-"`
		D       int
		Grid    [2][3]int16
		Flags   []bool
		Wide    []float64
		Blob    []byte
		Names   [2][1]string
		Path    []point
		Rows    [][]uint64
		Pairs   [][2]float32
		Last    point
	}
	optional struct {
		First *point
		Dense dense
		Text  *string
		List  []sparse
	}
	keyedSeq struct {
		Seq     uint32
		Keyval  uint32 `sqlbus:"key"`
		Baggage []byte
	}
)

// checkBytes expects value to encode as the first payload, and all payloads to decode as value.
func checkBytes[T any](t *testing.T, value T, row string, payloads ...string) {
	t.Helper()
	codec := must(NewCodec[T]())
	dirty := bytes.Repeat([]byte{0xee}, 128)
	got, err := codec.Append(dirty[:3], &value)
	if err != nil || !bytes.Equal(got[3:], unhex(payloads[0])) || dirty[len(got)] != 0xee {
		t.Errorf("encoded % x, %v", got, err)
	}
	for _, payload := range payloads {
		var decoded T
		if err := codec.Decode(unhex(payload), &decoded); err != nil || !reflect.DeepEqual(decoded, value) {
			t.Errorf("%s decoded as %+v, %v", payload, decoded, err)
		}
		if got := rowText(t, must(Flatten(codec.Type())), unhex(payload)); got != row {
			t.Errorf("%s gave the row %s", payload, got)
		}
	}
}

func TestKnownBytes(t *testing.T) {
	checkBytes(t, small{true, -2, 1.5, "hi", []uint16{0x102}}, "flag=true count=-2 value=1.5 name=hi steps=[258]",
		"00010002 0100feff 00000000 00000000 0000f83f 03000000 68690000 01000000 02010000",
		"00000002 0100fffe 00000000 3ff80000 00000000 00000003 68690000 00000001 01020000",
		"00070002 0100feff 00000000 0000f83f 03000000 68690000 01000000 02010000",
		"00080000 00000020 0100fffe 3ff80000 00000000 00000003 68690000 00000001 01020000 aabbccdd")
	checkBytes(t, sparse{A: new(int16(7)), B: new(1.5)}, "a=7 b=1.5 c=NULL",
		"00070003 01000700 01000000 00000000 0000f83f 00000000",
		"00060003 01000007 01000000 3ff80000 00000000 00000000",
		"00010000 00000200 07000000 01000800 00000000 0000f83f 02000000",
		"00000000 3f010008 00000000 00000002 00070000 00010008 3ff80000 00000000 00020000")
}

func roundTrip[T any](t *testing.T, clean func(*T)) {
	codec := must(NewCodec[T]())
	rows := decoderOf(codec.Type())
	var reused T
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.Make[T]().Draw(t, "value")
		clean(&value)
		payload := must(codec.Append(nil, &value))
		if err := codec.Decode(payload, &reused); err != nil || len(payload)%4 != 0 || !sameJSON(value, reused) {
			t.Fatalf("decoded %+v, %v", reused, err)
		}
		for i, v := range must(rows.Decode(payload)) {
			if leaf := rows.layout.Leaves[i]; leaf.Type.Elem != nil && !leaf.Blob() && !json.Valid(v.Bytes) {
				t.Fatalf("%s is %s", leaf.Name(), v.Bytes)
			}
		}
		for end := range payload {
			if _, err := rows.Decode(payload[:end]); !errors.Is(err, errShort) || !errors.Is(codec.Decode(payload[:end], &reused), errShort) {
				t.Fatalf("%d of %d bytes gave %v", end, len(payload), err)
			}
		}
	})
}

// sameJSON compares values with no regard to whether an empty slice is nil.
func sameJSON(a, b any) bool {
	empties := strings.NewReplacer("[]", "null", `""`, "null")
	return empties.Replace(string(must(json.Marshal(a)))) == empties.Replace(string(must(json.Marshal(b))))
}

func TestRoundTripsAndTruncations(t *testing.T) {
	t.Run("XCDR1", func(t *testing.T) { roundTrip(t, func(d *dense) { d.Ignored = 0 }) })
	t.Run("XCDR2", func(t *testing.T) { roundTrip(t, func(o *optional) { o.Dense.Ignored = 0 }) })
}

func TestDamagedPayloadsAllocateLittle(t *testing.T) {
	codec := must(NewCodec[optional]())
	rows := decoderOf(codec.Type())
	rapid.Check(t, func(t *rapid.T) {
		payload := must(codec.Append(nil, new(rapid.Make[optional]().Draw(t, "value"))))
		for range 3 {
			payload[rapid.IntRange(1, len(payload)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		}
		var decoded optional
		codecErr := codec.Decode(payload, &decoded)
		if _, err := rows.Decode(payload); err == nil && codecErr != nil {
			t.Fatalf("only the codec failed: %v", codecErr)
		}
		if d := decoded.Dense; max(cap(d.Wide), cap(d.Blob), cap(d.Path), cap(d.Rows), cap(decoded.List)) > len(payload) {
			t.Fatal("a slice is longer than the payload")
		}
	})
}

func TestTimes(t *testing.T) {
	type stamped struct{ At []time.Time }
	codec := must(NewCodec[stamped]())
	want := stamped{[]time.Time{{}, time.Unix(0, 0).UTC(), earliestTime.UTC(), latestTime.UTC()}}
	var got stamped
	if err := codec.Decode(must(codec.Append(nil, &want)), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, at := range []time.Time{earliestTime.Add(-1), latestTime.Add(1)} {
		if dst, err := codec.Append([]byte{1}, &stamped{[]time.Time{at}}); len(dst) != 1 || !errors.Is(err, errTimeRange) || !strings.Contains(err.Error(), "stamped.At") {
			t.Errorf("%v gave % x, %v", at, dst, err)
		}
	}
}

func TestAnOlderAppendableWriterLeavesZeros(t *testing.T) {
	got := small{Value: 1, Name: "stale", Steps: []uint16{1}}
	err := must(NewCodec[small]()).Decode(unhex("00090000 04000000 01000500"), &got)
	if err != nil || !sameJSON(got, small{Flag: true, Count: 5}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNoAllocations(t *testing.T) {
	codec := must(NewCodec[optional]())
	rows := decoderOf(codec.Type())
	value := optional{&point{}, dense{Blob: []byte{1}, Names: [2][1]string{{"one"}}, Path: []point{{1, 2}}}, new("text"), []sparse{{B: new(1.0)}}}
	var payload []byte
	var decoded optional
	allocations := testing.AllocsPerRun(10, func() {
		onStack := value
		payload = must(codec.Append(payload[:0], &onStack))
		must(rows.Decode(payload))
		must(0, codec.Decode(payload, &decoded))
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkKeyedSeq(b *testing.B) {
	codec, value := must(NewCodec[keyedSeq]()), keyedSeq{1, 2, make([]byte, 52)}
	payload, rows := must(codec.Append(nil, &value)), decoderOf(codec.Type())
	b.Run("Append", func(b *testing.B) {
		for b.Loop() {
			must(codec.Append(payload[:0], &value))
		}
	})
	b.Run("Decode", func(b *testing.B) {
		for b.Loop() {
			must(0, codec.Decode(payload, &value))
		}
	})
	b.Run("Row", func(b *testing.B) {
		for b.Loop() {
			must(rows.Decode(payload))
		}
	})
	b.Run("Key", func(b *testing.B) {
		for b.Loop() {
			must(rows.Key(payload))
		}
	})
}
