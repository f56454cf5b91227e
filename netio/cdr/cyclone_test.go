package cdr

import (
	"bytes"
	"strings"
	"testing"
)

const mixedIDL = `enum Color { RED, GREEN };
@appendable struct Point { short x; double y; };
@appendable struct Mixed {
  octet tag; @key long long id; sequence<Color> colors; Color pair[2]; short grid[2][2]; string names[2][1];
  sequence<double> none; sequence<Point> path; sequence<sequence<short>> rows; sequence<boolean> flags; Point last;
};`

// What the serializer of Cyclone DDS 0.10.2 makes of one Mixed. For XCDR1 its structs were final.
const (
	cycloneXCDR1 = `00010000 09000000 00000000 fdffffff ffffffff 01000000 01000000 01000000 00000000 01000200 03000400 02000000
		61000000 01000000 00000000 00000000 02000000 01000000 00000000 00000000 0000e03f feff0000 00000000 00000000
		00000040 01000000 01000000 07000000 01000000 01000500 00000000 00000000 0000f83f`
	cycloneXCDR1BigEndian = `00000000 09000000 00000000 ffffffff fffffffd 00000001 00000001 00000001 00000000 00010002 00030004 00000002
		61000000 00000001 00000000 00000000 00000002 00010000 00000000 3fe00000 00000000 fffe0000 00000000 40000000
		00000000 00000001 00000001 00070000 00000001 01000005 00000000 3ff80000 00000000`
	cycloneXCDR2 = `00090000 94000000 09000000 fdffffff ffffffff 08000000 01000000 01000000 08000000 01000000 00000000 01000200
		03000400 0d000000 02000000 61000000 01000000 00000000 00000000 24000000 02000000 0c000000 01000000 00000000
		0000e03f 0c000000 feff0000 00000000 00000040 0a000000 01000000 01000000 07000000 01000000 01000000 0c000000
		05000000 00000000 0000f83f`
	cycloneXCDR2BigEndian = `00080000 00000094 09000000 ffffffff fffffffd 00000008 00000001 00000001 00000008 00000001 00000000 00010002
		00030004 0000000d 00000002 61000000 00000001 00000000 00000000 00000024 00000002 0000000c 00010000 3fe00000
		00000000 0000000c fffe0000 40000000 00000000 0000000a 00000001 00000001 00070000 00000001 01000000 0000000c
		00050000 3ff80000 00000000`
)

func TestCycloneBytesDecode(t *testing.T) {
	want := strings.Join([]string{
		`tag=9 id=-3 colors=["GREEN"] pair_0=GREEN pair_1=RED grid_0_0=1 grid_0_1=2 grid_1_0=3 grid_1_1=4 names_0_0=a names_1_0= none=[]`,
		`path=[{"x":1,"y":0.5},{"x":-2,"y":2}] rows=[[7]] flags=[true] last_x=5 last_y=1.5`,
	}, " ")
	for _, payload := range []string{cycloneXCDR1, cycloneXCDR1BigEndian, cycloneXCDR2, cycloneXCDR2BigEndian} {
		if got := rowText(t, layoutOf(mixedIDL), unhex(payload)); got != want {
			t.Errorf("%.8s...: got %s", payload, got)
		}
	}
}

func TestWeWriteWhatCycloneWrites(t *testing.T) {
	type point struct {
		X int16
		Y float64
	}
	type mixed struct {
		Tag    byte
		ID     int64
		Colors []int32
		Pair   [2]int32
		Grid   [2][2]int16
		Names  [2][1]string
		None   []float64
		Path   []point
		Rows   [][]int16
		Flags  []bool
		Last   point
	}
	codec := must(NewCodec[mixed]())
	var value mixed
	if err := codec.Decode(unhex(cycloneXCDR1BigEndian), &value); err != nil {
		t.Fatal(err)
	}
	if got := must(codec.Append(nil, &value)); !bytes.Equal(got, unhex(cycloneXCDR1)) {
		t.Errorf("got % x", got)
	}
}
