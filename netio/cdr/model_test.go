package cdr

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/netio/types/typestest"
)

// sample is a value as encoding/json would give it, with the means to write it in any encoding.
type sample struct {
	value any
	write func(*scribe)
}

// scribe follows the rules of XTypes, and shares no code with the package.
type scribe struct {
	*rapid.T
	out              []byte
	origin           int
	xcdr2, bigEndian bool
}

func (s *scribe) number(n uint64, size int) {
	for (len(s.out)-s.origin)%size != 0 && (!s.xcdr2 || len(s.out)%4 != 0) {
		s.out = append(s.out, 0)
	}
	b := binary.LittleEndian.AppendUint64(nil, n)[:size]
	if s.bigEndian {
		slices.Reverse(b)
	}
	s.out = append(s.out, b...)
}

func (s *scribe) apart(write func(*scribe)) []byte {
	inner := scribe{T: s.T, xcdr2: s.xcdr2, bigEndian: s.bigEndian}
	write(&inner)
	return inner.out
}

func (s *scribe) delimited(prefixed bool, write func(*scribe)) {
	if !prefixed || !s.xcdr2 {
		write(s)
		return
	}
	body := s.apart(write)
	s.number(uint64(len(body)), 4)
	s.out = append(s.out, body...)
}

func (s *scribe) tagged(id uint32, write func(*scribe)) {
	body := s.apart(write)
	for (len(s.out)-s.origin)%4 != 0 {
		s.out = append(s.out, 0)
	}
	switch code := slices.Index([]int{1, 2, 4, 8}, len(body)); {
	case s.xcdr2 && code >= 0:
		s.number(uint64(id)|uint64(code)<<28, 4)
	case s.xcdr2:
		s.number(uint64(id)|4<<28, 4)
		s.number(uint64(len(body)), 4)
	case id < 0x3f00:
		s.number(uint64(id), 2)
		s.number(uint64(len(body)), 2)
	default:
		s.number(0x7f01, 2)
		s.number(8, 2)
		s.number(uint64(id), 4)
		s.number(uint64(len(body)), 4)
	}
	s.out = append(s.out, body...)
}

// part is a member, which is absent if it has no write.
type part struct {
	types.Field
	write func(*scribe)
}

func (s *scribe) members(t *types.Type, parts []part) {
	mutable := t.Extensibility == types.Mutable
	if mutable && t.Kind == types.Struct {
		parts = rapid.Permutation(parts).Draw(s.T, "order")
	}
	s.delimited(t.Extensibility != types.Final, func(s *scribe) {
		for _, p := range parts {
			switch {
			case p.write == nil && mutable:
			case p.write == nil && s.xcdr2:
				s.number(0, 1)
			case p.write == nil:
				s.tagged(0, func(*scribe) {})
			case mutable || p.Optional && !s.xcdr2:
				s.tagged(p.ID, p.write)
			case p.Optional:
				s.number(1, 1)
				fallthrough
			default:
				p.write(s)
			}
		}
		if mutable && !s.xcdr2 {
			s.out = append(s.out, make([]byte, -len(s.out)&3)...)
			s.number(0x3f02, 2)
			s.number(0, 2)
		}
	})
}

func drawSample(t *rapid.T, typ *types.Type) sample {
	switch typ.Kind {
	case types.Struct:
		return drawStructSample(t, typ)
	case types.Union:
		return drawUnionSample(t, typ)
	case types.Array, types.Sequence:
		inner := typ
		for inner.Kind == types.Array && inner.Elem.Kind == types.Array {
			inner = inner.Elem
		}
		prefixed := inner.Masks || inner.Elem.Kind.Size() == 0 || inner.Elem.Kind == types.Enum
		bare := drawElements(t, typ)
		return sample{bare.value, func(s *scribe) { s.delimited(prefixed, bare.write) }}
	case types.String, types.WideString:
		return drawText(t, typ)
	case types.Float32:
		return sample{json.Number("0.1"), func(s *scribe) { s.number(uint64(math.Float32bits(0.1)), 4) }}
	case types.Float64:
		return sample{json.Number("-2.5"), func(s *scribe) { s.number(math.Float64bits(-2.5), 8) }}
	}
	return wholeSample(typ, typestest.Values(typ).Draw(t, "number"))
}

func wholeSample(typ *types.Type, n int64) sample {
	var value any = json.Number(fmt.Sprint(n))
	switch label := slices.IndexFunc(typ.Labels, func(l types.Label) bool { return int64(l.Value) == n }); {
	case label >= 0:
		value = typ.Labels[label].Name
	case typ.Kind == types.Bool:
		value = n == 1
	case typ.Kind.Textual():
		value = string(rune(n))
	case typ.Kind.Unsigned():
		value = json.Number(fmt.Sprint(uint64(n)))
	case typ.Kind == types.Time && n == math.MinInt64:
		value = nil
	case typ.Kind == types.Time:
		value = time.Unix(0, n).UTC().Format(time.RFC3339Nano)
	}
	return sample{value, func(s *scribe) {
		switch {
		case s.xcdr2 && typ.Bits > 0:
			s.number(uint64(n), typ.Bits/8)
		case !s.xcdr2 && typ.Kind == types.WideChar:
			s.number(uint64(n), 4)
		default:
			s.number(uint64(n), typ.Kind.Size())
		}
	}}
}

func drawText(t *rapid.T, typ *types.Type) sample {
	text := rapid.SampledFrom([]string{"", "a", "é€", "\"😀\n"}).Draw(t, "text")
	if typ.Length > 0 {
		text = "ab"[:min(len(text), typ.Length)]
	}
	return sample{text, func(s *scribe) {
		if typ.Kind == types.String {
			s.number(uint64(len(text)+1), 4)
			s.out = append(append(s.out, text...), 0)
			return
		}
		units := utf16.Encode([]rune(text))
		length, size := len(units), 4
		if s.xcdr2 {
			length, size = 2*length, 2
		}
		s.number(uint64(length), 4)
		for _, unit := range units {
			s.number(uint64(unit), size)
		}
	}}
}

func drawElements(t *rapid.T, typ *types.Type) sample {
	count, draw := typ.Length, drawSample
	if typ.Kind == types.Sequence && count == 0 {
		count = rapid.IntRange(0, 3).Draw(t, "count")
	} else if typ.Kind == types.Array && typ.Elem.Kind == types.Array {
		draw = drawElements
	}
	values, elements := make([]any, count), make([]sample, count)
	for i := range elements {
		elements[i] = draw(t, typ.Elem)
		values[i] = elements[i].value
	}
	return sample{values, func(s *scribe) {
		if typ.Kind == types.Sequence {
			s.number(uint64(count), 4)
		}
		for _, e := range elements {
			e.write(s)
		}
	}}
}

func drawStructSample(t *rapid.T, typ *types.Type) sample {
	values, parts := map[string]any{}, []part{}
	for _, f := range typ.Fields {
		member := drawSample(t, f.Type)
		// XCDR1 cannot tell an optional member that takes no bytes from an absent one.
		if f.Optional && (rapid.Bool().Draw(t, "absent") || len((&scribe{T: t}).apart(member.write)) == 0) {
			member = sample{}
		}
		values[f.Name], parts = member.value, append(parts, part{f, member.write})
	}
	return sample{values, func(s *scribe) { s.members(typ, parts) }}
}

func drawUnionSample(t *rapid.T, typ *types.Type) sample {
	choices := []int64{typestest.Values(typ.Discriminator).Draw(t, "other")}
	for _, f := range typ.Fields {
		choices = append(choices, f.Cases...)
	}
	n := rapid.SampledFrom(choices).Draw(t, "discriminator")
	discriminator := wholeSample(typ.Discriminator, n)
	values, parts := map[string]any{"_d": discriminator.value}, []part{{write: discriminator.write}}
	branch := slices.IndexFunc(typ.Fields, func(f types.Field) bool { return slices.Contains(f.Cases, n) })
	if branch < 0 {
		branch = slices.IndexFunc(typ.Fields, func(f types.Field) bool { return f.Default })
	}
	if branch >= 0 {
		f := typ.Fields[branch]
		member := drawSample(t, f.Type)
		values[f.Name], parts = member.value, append(parts, part{f, member.write})
	}
	return sample{values, func(s *scribe) { s.members(typ, parts) }}
}

// payloads writes a sample in XCDR1 and XCDR2, each in both byte orders.
func (v sample) payloads(t *rapid.T, typ *types.Type) (all [][]byte) {
	for _, encoding := range [][]byte{{0, 1, 6, 7}, {0, 1, 8, 9}, {2, 3, 10, 11}}[typ.Extensibility] {
		s := scribe{T: t, out: []byte{0, encoding, 0, 0}, origin: 4, xcdr2: encoding >= 6, bigEndian: encoding%2 == 0}
		v.write(&s)
		all = append(all, s.out)
	}
	return all
}

func (v sample) at(path []string) any {
	value := v.value
	for _, name := range path {
		switch whole := value.(type) {
		case map[string]any:
			value = whole[name]
		case []any:
			value = whole[must(strconv.Atoi(name))]
		}
	}
	if union, ok := value.(map[string]any); ok {
		return union["_d"]
	}
	return value
}

func leafValue(leaf Leaf, v Value) (value any) {
	text := v.Bytes
	switch {
	case v.Null || leaf.Type.Elem == nil:
		text = appendJSONScalar(nil, leaf.Type, v)
	case leaf.Blob():
		text = bytes.ReplaceAll(fmt.Append(nil, v.Bytes), []byte(" "), []byte(","))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	must(0, decoder.Decode(&value))
	return value
}

func checkModel(t *testing.T, check func(t *rapid.T, l *Layout, want sample, payloads [][]byte)) {
	names := rapid.SampledFrom([]string{"a", "b", "c", "d", "é"})
	rapid.Check(t, func(t *rapid.T) {
		typ := typestest.Struct(t, names, 3)
		t.Log(idl.Format(typ))
		want := drawSample(t, typ)
		check(t, must(Flatten(typ)), want, want.payloads(t, typ))
	})
}

func checkRow(t *rapid.T, d *Decoder, want sample, payload []byte) []Value {
	values, err := d.Decode(payload)
	if err != nil || d.Partial() {
		t.Fatalf("% x gave %v, and Partial is %v", payload, err, d.Partial())
	}
	for i, v := range values {
		leaf := d.layout.Leaves[i]
		if d.row.quick && leaf.Type.Elem != nil && !leaf.Blob() && !leaf.Key {
			continue
		}
		if got := leafValue(leaf, v); !reflect.DeepEqual(got, want.at(leaf.Path)) || v.Null && !leaf.Nullable {
			t.Fatalf("% x gave %s=%v, want %v", payload, leaf.Name(), got, want.at(leaf.Path))
		}
	}
	return values
}

func TestEveryTypeDecodesInEveryEncoding(t *testing.T) {
	checkModel(t, func(t *rapid.T, l *Layout, want sample, payloads [][]byte) {
		end := rapid.IntRange(0, len(l.Leaves)).Draw(t, "end")
		whole, start := l.NewDecoder(), l.NewDecoderTo(end)
		for _, payload := range payloads {
			checkRow(t, whole, want, payload)
			if got := checkRow(t, start, want, payload); len(got) != end {
				t.Fatalf("%d leaves, want %d", len(got), end)
			}
			if must(whole.Key(payload)) != must(whole.Key(payloads[0])) {
				t.Fatalf("% x has another key than % x", payload, payloads[0])
			}
		}
	})
}

func TestEveryRowWithoutJSONCanBeWrittenBack(t *testing.T) {
	checkModel(t, func(t *rapid.T, l *Layout, want sample, payloads [][]byte) {
		if !slices.ContainsFunc(l.Leaves, func(leaf Leaf) bool { return leaf.Type.Elem != nil && !leaf.Blob() }) {
			checkRow(t, l.NewDecoder(), want, must(l.Append(nil, must(l.NewDecoder().Decode(payloads[0])))))
		}
	})
}

func TestEveryTruncationIsAnError(t *testing.T) {
	checkModel(t, func(t *rapid.T, l *Layout, _ sample, payloads [][]byte) {
		d := l.NewDecoder()
		for _, payload := range payloads {
			// These may be whole payloads of an older version or in another dialect.
			excused := payload[1] < 2 && l.root.typ.Extensibility == types.Appendable || len(l.dialects[payload[1]/2]) > 1
			for end := range payload {
				if _, err := d.Decode(payload[:end]); err == nil && !excused {
					t.Fatalf("%d bytes of % x decoded", end, payload)
				}
			}
		}
	})
}

func TestDamagedPayloadsGiveAnErrorOrValidJSON(t *testing.T) {
	checkModel(t, func(t *rapid.T, l *Layout, want sample, payloads [][]byte) {
		d := l.NewDecoder()
		for _, payload := range payloads {
			damaged := slices.Clone(payload)
			for range 8 {
				damaged[rapid.IntRange(1, len(payload)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
				values, err := d.Decode(damaged)
				for i, v := range values {
					leafValue(l.Leaves[i], v)
				}
				if _, keyErr := d.Key(damaged); err == nil && keyErr != nil {
					t.Fatalf("only the key failed: %v", keyErr)
				}
			}
			checkRow(t, d, want, payload)
		}
	})
}
