package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"math"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

var everyClass = []Column{{"site", Text}, {"n", Number}, {"ok", Boolean}, {"list", JSON}, {"raw", Binary}}

func cells(texts ...string) [][]byte {
	row := make([][]byte, len(texts))
	for i, text := range texts {
		if text != "NULL" {
			row[i] = []byte(text)
		}
	}
	return row
}

func printed(t rapid.TB, f Format, columns []Column, rows ...[][]byte) string {
	var out bytes.Buffer
	w := New(&out, f, columns)
	for _, row := range rows {
		if err := w.Row(row); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFormats(t *testing.T) {
	rows := [][][]byte{
		cells("東京", "18446744073709551615", "1", "[1,\n2]", "\x00\xff"),
		cells("=A1\x1b", "-5", "false", "NULL", ""),
		cells("", "NaN", "NULL", "{", "NULL"),
	}
	for name, want := range map[string]string{
		"table": `site                        n  ok     list     raw
-------  --------------------  -----  -------  ------
東京     18446744073709551615  1      [1,\n2]  0x00ff
=A1\x1b                    -5  false  NULL     0x
                          NaN  NULL   {        NULL
`,
		"csv": "site,n,ok,list,raw\n東京,18446744073709551615,1,\"[1,\n2]\",0x00ff\n'=A1\\x1b,-5,false,,0x\n\"\",NaN,,{,\n",
		"jsonl": `{"site":"東京","n":18446744073709551615,"ok":true,"list":[1,2],"raw":"0x00ff"}
{"site":"=A1\u001b","n":-5,"ok":false,"list":null,"raw":"0x"}
{"site":"","n":"NaN","ok":null,"list":"{","raw":null}
`,
	} {
		var f Format
		if err := f.Set(name); err != nil || f.String() != name {
			t.Fatalf("%s became %v: %v", name, f, err)
		}
		if got := printed(t, f, everyClass, rows...); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
	if new(Format).Set("xml") == nil {
		t.Error("xml was accepted")
	}
}

func TestHeaderWithoutRows(t *testing.T) {
	for f, want := range map[Format]string{Table: "site\n----\n", CSV: "site\n", JSONL: ""} {
		if got := printed(t, f, everyClass[:1]); got != want {
			t.Errorf("%v: got %q", f, got)
		}
	}
}

func TestFormulasStayText(t *testing.T) {
	got := printed(t, CSV, []Column{{"=1+1", Text}}, cells("-5"), cells("-5+A1"), cells(" @SUM(A1)"), cells("a;=A1"))
	if want := "'=1+1\n-5\n'-5+A1\n' @SUM(A1)\n\"a;=A1\"\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestJSONKeysAreUnique(t *testing.T) {
	got := printed(t, JSONL, []Column{{"a", Number}, {"a", Number}, {"a_2", Number}}, cells("1", "2", "3"))
	if want := `{"a":1,"a_3":2,"a_2":3}` + "\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAnyBytesPrintSafely(t *testing.T) {
	awkward := rapid.SampledFrom(cells("\"\u009b\x7f\"", "\"\xff\"", "1 ", "01", "a\r\nb", "NULL"))
	rapid.Check(t, func(t *rapid.T) {
		row := rapid.SliceOfN(rapid.OneOf(rapid.SliceOf(rapid.Byte()), awkward), 5, 5).Draw(t, "row")
		for f, allowed := range map[Format]string{Table: "\n", CSV: "\r\n\t", JSONL: "\n"} {
			text := printed(t, f, everyClass, row)
			raw := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune(allowed, r) }
			if !utf8.ValidString(text) || strings.ContainsFunc(text, raw) || f == JSONL && !json.Valid([]byte(text)) {
				t.Fatalf("%v: %q", f, text)
			}
		}
		if records, err := csv.NewReader(strings.NewReader(printed(t, CSV, everyClass, row))).ReadAll(); err != nil || len(records) != 2 {
			t.Fatalf("CSV reads as %q: %v", records, err)
		}
	})
}

func TestALiveTableKeepsOneHeader(t *testing.T) {
	var out bytes.Buffer
	w := New(&out, Table, everyClass[:2])
	for _, n := range []string{"10", "2"} {
		if err := errors.Join(w.Flush(), w.Row(cells("a", n)), w.Flush()); err != nil || !strings.HasSuffix(out.String(), n+"\n") {
			t.Fatalf("printed %q: %v", &out, err)
		}
	}
	if err := w.Close(); err != nil || out.String() != "site   n\n----  --\na     10\na      2\n" {
		t.Errorf("printed %q: %v", &out, err)
	}
}

func TestALongTableIsNotHeldInMemory(t *testing.T) {
	w, row := New(io.Discard, Table, everyClass[:2]), cells("a", "1")
	for range 100 * batchRows {
		if err := w.Row(row); err != nil {
			t.Fatal(err)
		}
	}
	if held := cap(w.printer.(*tablePrinter).cells); held > 4*batchRows {
		t.Errorf("%d cells are held", held)
	}
}

func TestAClosedOutputStopsTheRows(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	if err := New(writer, CSV, everyClass[:1]).Row(cells(strings.Repeat("x", 1<<17))); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestLiveValues(t *testing.T) {
	for _, c := range []struct {
		typ   types.Type
		value cdr.Value
		class Class
		want  string
	}{
		{types.Type{Kind: types.Float32}, cdr.Value{Float: float64(float32(0.1))}, Number, "0.1"},
		{types.Type{Kind: types.Uint64}, cdr.Value{Uint: math.MaxUint64}, Number, "18446744073709551615"},
		{types.Type{Kind: types.Bool}, cdr.Value{Int: 1}, Boolean, "true"},
		{types.Type{Kind: types.String}, cdr.Value{}, Text, ""},
		{types.Type{Kind: types.Time}, cdr.Value{Int: 1}, Text, "1970-01-01T00:00:00.000000001Z"},
		{types.Type{Kind: types.Enum, Labels: []types.Label{{Name: "RED", Value: 3}}}, cdr.Value{Int: 3}, Text, "RED"},
		{types.Type{Kind: types.Sequence, Elem: &types.Type{Kind: types.Uint8}}, cdr.Value{Bytes: []byte{1}}, Binary, "\x01"},
		{types.Type{Kind: types.Sequence, Elem: &types.Type{Kind: types.Int8}}, cdr.Value{Bytes: []byte("[1]")}, JSON, "[1]"},
	} {
		leaf := cdr.Leaf{Path: []string{"a", "b"}, Type: &c.typ}
		if got := AppendValue(nil, leaf, c.value); got == nil || string(got) != c.want || LeafColumn(leaf) != (Column{"a_b", c.class}) {
			t.Errorf("%v: got %q in %v", c.typ.Kind, got, LeafColumn(leaf))
		}
	}
}
