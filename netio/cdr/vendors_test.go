package cdr

import (
	"slices"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// serialised is one value of a struct, as a row and as another program's payloads.
type serialised struct {
	name, row string
	payloads  []string
}

func checkSerialised(t *testing.T, text string, all []serialised) {
	structs := must(idl.Parse("test.idl", text))
	for _, c := range all {
		l := must(Flatten(structs[slices.IndexFunc(structs, func(t *types.Type) bool { return t.Name == c.name })]))
		d := l.NewDecoder()
		for _, text := range c.payloads {
			payload := unhex(text)
			if got := rowText(t, l, payload); got != strings.Join(strings.Fields(c.row), " ") {
				t.Errorf("%s %.8s...: got %s", c.name, text, got)
			}
			if allocations := testing.AllocsPerRun(3, func() { must(d.Decode(payload)) }); allocations != 0 || d.Partial() {
				t.Errorf("%s %.8s...: %v allocations, and Partial is %v", c.name, text, allocations, d.Partial())
			}
			if must(d.Key(payload)) != must(d.Key(unhex(c.payloads[0]))) {
				t.Errorf("%s %.8s... has another key", c.name, text)
			}
			for end := range len(payload) - int(payload[3]) {
				if _, err := d.Decode(payload[:end]); err == nil {
					t.Errorf("%s %.8s...: %d bytes decoded", c.name, text, end)
				}
			}
		}
	}
}

// The payloads are from idlc and the serializer of Cyclone DDS 0.10.2.
func TestXTypesFromCyclone(t *testing.T) {
	checkSerialised(t, `enum Kind { CIRCLE, BOX, NONE };
@bit_bound(8) enum Tiny { T0, T1, T2 };
@bit_bound(16) enum Small { S0, S1 };
@bit_bound(12) bitmask Flags { F0, @position(9) F9 };
@final struct Size { short w; double h; };
@final union Shape switch (Kind) { case CIRCLE: double radius; case BOX: Size sides; };
@appendable union Note switch (char) { case 'a': case 'b': string text; default: long code; };
@final union Maybe switch (boolean) { case TRUE: octet n; };
@final union Signed switch (short) { case 300: long long big; case 2: sequence<short> list; };
@final struct Unions { Shape form; Note memo; Maybe m; Signed s; sequence<Shape> shapes; sequence<Note> notes; @key long id; };
@final struct Narrow { Tiny t; Small s; Flags f; sequence<Tiny> ts; Small pair[2]; sequence<Flags> fs; Flags fa[2]; octet last; };
@mutable struct Inner { @id(7) short x; @optional string s; };
@mutable struct Base { @id(10) @key octet a; short b; };
@mutable struct Changing : Base { long c; double d; string text; sequence<octet> raw; sequence<long> longs; sequence<double> doubles; sequence<short> shorts;
  @hashid Size extent; @hashid("other") Inner part; @id(100) sequence<Inner> list; @optional long none; Tiny t; string names[2]; Shape form; long id; };
@mutable @autoid(HASH) struct Hashed { long first; @key string name; };
@appendable struct Outer { Inner part; @optional Size extent; Inner two[2]; long last; };`, []serialised{
		{"Unions", `form=BOX form_radius=NULL form_sides_w=3 form_sides_h=1.5 memo=b memo_text=hi memo_code=NULL m=false m_n=NULL
			s=300 s_big=-5 s_list=NULL shapes=[{"_d":"CIRCLE","radius":0.5},{"_d":"NONE"}] notes=[{"_d":"z","code":4}] id=42`, []string{
			`00070000 01000000 03000000 00000000 0000f83f 0b000000 62000000 03000000 68690000 2c010000 fbffffff ffffffff
			14000000 02000000 00000000 00000000 0000e03f 02000000 10000000 01000000 08000000 7a000000 04000000 2a000000`,
			`00060000 00000001 00030000 3ff80000 00000000 0000000b 62000000 00000003 68690000 012c0000 ffffffff fffffffb
			00000014 00000002 00000000 3fe00000 00000000 00000002 00000010 00000001 00000008 7a000000 00000004 0000002a`,
		}},
		{"Narrow", `t=T2 s=S1 f=513 ts=["T1","T0"] pair_0=S1 pair_1=S0 fs=[512] fa_0=1 fa_1=512 last=7`, []string{
			`00070003 02000100 01020000 06000000 02000000 01000000 04000000 01000000 06000000 01000000 00020000 04000000
			01000002 07000000`,
			`00060003 02000001 02010000 00000006 00000002 01000000 00000004 00010000 00000006 00000001 02000000 00000004
			00010200 07000000`,
			`00010001 02000100 01020000 02000000 01000100 00000000 01000000 00020100 00020700`,
			`00000001 02000001 02010000 00000002 01000001 00000000 00000001 02000001 02000700`,
		}},
		{"Changing", `a=1 b=-2 c=3 d=0.25 text=hey raw=AB longs=[4,5] doubles=[1.5] shorts=[6] extent_w=7 extent_h=2.5 part_x=8 part_s=in
			list=[{"x":9,"s":null},{"x":10,"s":"s"}] none=NULL t=T1 names_0=p names_1=q
			form=CIRCLE form_radius=2 form_sides_w=NULL form_sides_h=NULL id=42`, []string{
			`000b0000 0c010000 0a000080 01000000 0b000010 feff0000 0c000020 03000000 0d000030 00000000 0000d03f 0e000050
			04000000 68657900 0f000050 02000000 41420000 10000060 02000000 04000000 05000000 11000070 01000000 00000000
			0000f83f 12000040 06000000 01000000 06000000 0793044c 0c000000 07000000 00000000 00000440 795f3242 17000000
			13000000 07000010 08000000 08000050 03000000 696e0000 64000050 26000000 02000000 06000000 07000010 09000000
			12000000 07000010 0a000000 08000050 02000000 73000000 66000000 01000000 67000050 0e000000 02000000 70000000
			02000000 71000000 68000040 0c000000 00000000 00000000 00000040 69000020 2a000000`,
			`000a0000 0000010c 8000000a 01000000 1000000b fffe0000 2000000c 00000003 3000000d 3fd00000 00000000 5000000e
			00000004 68657900 5000000f 00000002 41420000 60000010 00000002 00000004 00000005 70000011 00000001 3ff80000
			00000000 40000012 00000006 00000001 00060000 4c049307 0000000c 00070000 40040000 00000000 42325f79 00000017
			00000013 10000007 00080000 50000008 00000003 696e0000 50000064 00000026 00000002 00000006 10000007 00090000
			00000012 10000007 000a0000 50000008 00000002 73000000 00000066 01000000 50000067 0000000e 00000002 70000000
			00000002 71000000 40000068 0000000c 00000000 40000000 00000000 20000069 0000002a`,
		}},
		{"Hashed", `first=1 name=n`, []string{
			`000b0002 12000000 8b04d523 01000000 b06893dc 02000000 6e000000`,
			`000a0002 00000012 23d5048b 00000001 dc9368b0 00000002 6e000000`,
		}},
		{"Outer", `part_x=1 part_s=NULL extent_w=2 extent_h=0.5 two_0_x=3 two_0_s=a two_1_x=4 two_1_s=NULL last=5`, []string{
			`00090000 44000000 06000000 07000010 01000100 02000000 00000000 0000e03f 22000000 12000000 07000010 03000000
			08000050 02000000 61000000 06000000 07000010 04000000 05000000`,
			`00080000 00000044 00000006 10000007 00010100 00020000 3fe00000 00000000 00000022 00000012 10000007 00030000
			50000008 00000002 61000000 00000006 10000007 00040000 00000005`,
		}},
	})
}

// The payloads are from Fast DDS-Gen 2.3.0 and Fast CDR 1.0.26, as Fast DDS 2.9.1 uses them.
func TestXTypesFromFastDDS(t *testing.T) {
	checkSerialised(t, `enum Kind { CIRCLE, BOX, NONE };
@bit_bound(8) enum Tiny { T0, T1, T2 };
@bit_bound(12) bitmask Flags { F0, @position(9) F9 };
union Signed switch (short) { case -1: long long big; case 2: octet small; };
union Shape switch (Kind) { case CIRCLE: double radius; case BOX: short side; };
struct Fast { octet first; wchar letter; wstring text; sequence<wstring> texts; Tiny t; Flags f; Signed s; Shape form; octet last; };
@mutable struct Loose { @id(5) long a; @id(9) string b; };`, []serialised{
		{"Fast", `first=1 letter=é text=a€😀 texts=["","hi"] t=T2 f=513 s=-1 s_big=-5 s_small=NULL
			form=BOX form_radius=NULL form_side=3 last=7`, []string{
			`00010000 01000000 e9000000 03000000 61000000 ac200000 00f60100 02000000 00000000 02000000 68000000 69000000
			02000000 0102ffff 00000000 fbffffff ffffffff 01000000 030007`,
			`00000000 01000000 000000e9 00000003 00000061 000020ac 0001f600 00000002 00000000 00000002 00000068 00000069
			00000002 0201ffff 00000000 ffffffff fffffffb 00000001 000307`,
		}},
		{"Loose", `a=1 b=b`, []string{
			`00010000 01000000 02000000 6200`,
			`00000000 00000001 00000002 6200`,
		}},
	})
}
