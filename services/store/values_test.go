package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

type everything struct {
	On    bool
	Small int8
	Low   int64
	High  uint64
	Ratio float32
	Pos   struct{ X float64 }
	Note  string
	At    time.Time
	Data  []byte
	List  []int32
}

func everyByte() (all []byte) {
	for b := range 256 {
		all = append(all, byte(b))
	}
	return all
}

// structOf builds a layout that no Go struct has.
func structOf(t *testing.T, fields ...types.Field) *cdr.Layout {
	t.Helper()
	layout, err := cdr.Flatten(&types.Type{Kind: types.Struct, Name: "T", Fields: fields})
	must(t, err)
	return layout
}

func TestEveryKindIsStoredExactly(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		full := everything{
			On: true, Small: -128, Low: math.MinInt64, High: math.MaxUint64, Ratio: 0.1, Note: "'); --\t\n\r\\N \"é😀 ",
			At: time.Unix(-1, 999_999_999), Data: everyByte(), List: []int32{1, -2},
		}
		full.Pos.X = math.Pi
		record(f, "all", full, everything{At: time.Unix(0, 0), Note: `\N`})
		f.expect("SELECT * FROM `all` ORDER BY _seq",
			"1|-128|-9223372036854775808|18446744073709551615|0.1|3.141592653589793|"+full.Note+"|1969-12-31 23:59:59.999999|"+
				string(full.Data)+"|[1,-2]|2023-11-14 22:13:20.123456|1700000000123456789|5|ab000000000000000000000000000001|1|NULL",
			`0|0|0|0|0|0|\N|1970-01-01 00:00:00.000000||[]|`+
				"2023-11-14 22:13:20.123456|1700000000123456789|5|ab000000000000000000000000000001|2|NULL")
	})
}

func TestFloatsRoundTrip(t *testing.T) {
	type pair struct {
		D float64
		F float32
	}
	pairs := []pair{
		{math.MaxFloat64, math.MaxFloat32}, {math.SmallestNonzeroFloat64, math.SmallestNonzeroFloat32},
		{1e15, math.Float32frombits(0x15ae43fd)}, {-1.2345678901234567e-15, math.Float32frombits(0x15ae43fe)},
	}
	for random := rand.New(rand.NewPCG(1, 2)); len(pairs) < 3000; {
		p := pair{math.Float64frombits(random.Uint64()), math.Float32frombits(random.Uint32())}
		if isFinite(p.D) && isFinite(float64(p.F)) {
			pairs = append(pairs, p)
		}
	}
	bothWays(t, func(t *testing.T, f *fixture) {
		record(f, "floats", pairs...)
		doubles, singles := f.run("SELECT d FROM floats ORDER BY _seq").rows, f.run("SELECT f FROM floats ORDER BY _seq").rows
		for i, want := range pairs {
			double, _ := strconv.ParseFloat(doubles[i], 64)
			single, _ := strconv.ParseFloat(singles[i], 64)
			if (pair{double, float32(single)}) != want {
				t.Errorf("%v came back as %s and %s", want, doubles[i], singles[i])
			}
		}
	})
}

func TestWhatAColumnCannotHoldGoesToExtra(t *testing.T) {
	type odd struct {
		D float64
		F float32
		S string
	}
	bothWays(t, func(_ *testing.T, f *fixture) {
		record(f, "odd", odd{math.NaN(), float32(math.Inf(-1)), "a\xff"}, odd{math.Inf(1), 1, "ok"})
		f.expect("SELECT d, f, s, _extra FROM odd ORDER BY _seq",
			`NULL|NULL|NULL|{"d":"NaN","f":"-Inf","s":{"hex":"61ff"}}`, `NULL|1|ok|{"d":"Inf"}`)
	})
}

func TestEnumsAreStoredByLabel(t *testing.T) {
	f := newFixture(t)
	mode := &types.Type{Kind: types.Enum, Name: "Mode", Labels: []types.Label{{Name: "IDLE"}, {Name: "RUN", Value: 1}}}
	_, payloads := encode(t, one[int32]{1}, one[int32]{0})
	f.load(f.table("modes", structOf(t, types.Field{Name: "mode", Type: mode})), f.samples(payloads))
	f.expect("SELECT mode FROM modes ORDER BY _seq", "RUN", "IDLE")
}

func TestLargeSample(t *testing.T) {
	data := bytes.Repeat(everyByte(), 32<<20/256)
	bothWays(t, func(t *testing.T, f *fixture) {
		if f.packetSize < 2*len(data) {
			t.Skip("this server's max_allowed_packet is too small to read the sample back")
		}
		record(f, "large", one[[]byte]{data[:1]}, one[[]byte]{data}, one[[]byte]{data[:2]})
		f.expect("SELECT length(v) FROM large ORDER BY _seq", "1", strconv.Itoa(len(data)), "2")
		f.expect("SELECT sha2(v, 256) FROM large WHERE _seq = 2", fmt.Sprintf("%x", sha256.Sum256(data)))
	})
}

func TestSampleBeyondOnePacketIsCountedWhereOnlyInsertWorks(t *testing.T) {
	f := newFixture(t)
	f.noInfile.Store(true)
	f.packetSize = 100_000
	record(f, "large", one[[]byte]{make([]byte, f.packetSize)}, one[[]byte]{make([]byte, 90_000)})
	f.expect("SELECT _seq FROM large", "2")
	f.expect("SELECT first_seq, count, cause FROM sqlbus_gaps", "1|1|too_large")
}

func TestFieldsBeyondTheServersLimitsGoToExtra(t *testing.T) {
	f := newFixture(t)
	const count = 1500
	for topic, c := range map[string]struct {
		kind   types.Kind
		name   string
		value  []byte
		stored string
	}{
		"columns": {types.Uint8, "f%d", []byte{7}, "7"},
		"names":   {types.Uint8, "f%063d", []byte{7}, "7"},
		"doubles": {types.Float64, "f%d", binary.LittleEndian.AppendUint64(nil, math.Float64bits(1.5)), "1.5"},
		"strings": {types.String, "f%d", slices.Concat([]byte{40, 0, 0, 0}, bytes.Repeat([]byte{'"'}, 39), []byte{0}), string(bytes.Repeat([]byte{'"'}, 39))},
	} {
		var fields []types.Field
		for i := range count {
			fields = append(fields, types.Field{Name: fmt.Sprintf(c.name, i), Type: &types.Type{Kind: c.kind}})
		}
		payload := append([]byte{0, 1, 0, 0}, bytes.Repeat(c.value, count)...)
		for range 2 {
			f.load(f.table(topic, structOf(t, fields...)), f.samples([][]byte{payload}))
		}
		want := c.stored + "|" + c.stored
		f.expect(fmt.Sprintf("SELECT %s, json_unquote(json_extract(_extra, '$.%s')) FROM `%s`",
			fields[0].Name, fields[count-1].Name, topic), want, want)
	}
}

func TestEncodingARowDoesNotAllocate(t *testing.T) {
	f := newFixture(t)
	layout, payloads := encode(t, everything{Ratio: float32(math.NaN()), Note: "a\tb", At: time.Unix(1, 0), List: []int32{1}})
	e, sample, row := f.table("all", layout).encoder, Sample{Payload: payloads[0]}, make([]byte, 0, 1000)
	allocations := testing.AllocsPerRun(100, func() {
		sample.TimeNs += int64(time.Second)
		_, err := e.appendRow(row, &sample)
		must(t, err)
	})
	if allocations != 0 {
		t.Errorf("%v allocations a row", allocations)
	}
}
