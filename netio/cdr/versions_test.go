package cdr

import (
	"errors"
	"strings"
	"testing"
)

// outcome is the row, with a "+" if the payload held more, or else the error.
func outcome(t *testing.T, text, payload string) string {
	l := layoutOf(text)
	d := l.NewDecoder()
	if _, err := d.Decode(unhex(payload)); err != nil {
		return err.Error()
	}
	return rowText(t, l, unhex(payload)) + map[bool]string{true: " +"}[d.Partial()]
}

func checkOutcomes(t *testing.T, cases map[string]map[string]string) {
	t.Helper()
	for text, outcomes := range cases {
		for payload, want := range outcomes {
			if got := outcome(t, text, payload); got != want {
				t.Errorf("%s\n%s\n got %s\nwant %s", text, payload, got, want)
			}
		}
	}
}

func TestOtherVersionsOfAType(t *testing.T) {
	checkOutcomes(t, map[string]map[string]string{
		"@appendable struct S { octet a; float b; octet c; };": {
			"00010000 01":                            "a=1 b=NULL c=NULL",
			"00010000 01eeeeee":                      "a=1 b=NULL c=NULL",
			"00010000 01000000 0000c03f":             "a=1 b=1.5 c=NULL",
			"00010000 01000000 0000c03f 02eeeeee":    "a=1 b=1.5 c=2",
			"00010000 01000000 0000c03f 02000000 00": "a=1 b=1.5 c=2 +",
			"00010000 01000000 0000":                 "field b: " + errShort.Error(),
			"00010000":                               "field a: " + errShort.Error(),
		},
		"@appendable struct S { long a; @key long b; };": {"00010000 01000000": "field b: " + errShort.Error()},
		"struct S { octet a; };": {
			"00010000 01eeeeee":          "a=1",
			"00010000 01000000 00000000": "a=1",
		},
		"@appendable struct I { octet a; }; struct S { sequence<I> list; };": {
			"00070000 09000000 01000000 01000000 07":   `list=[{"a":7}]`,
			"00070000 0a000000 01000000 02000000 0700": `list=[{"a":7}] +`,
		},
		"struct E {}; @appendable struct I { E e; long n; }; struct S { sequence<I> list; };": {
			"00070000 08000000 01000000 00000000": `list=[{"e":{},"n":null}]`,
		},
		"struct E {}; @appendable union U switch (long) { case 1: E e; }; struct S { sequence<U> list; };": {
			"00070000 0c000000 01000000 04000000 01000000": `list=[{"_d":1,"e":{}}]`,
		},
		"@mutable struct S { @id(1) @key short a; @id(20000) double b; };": {
			"00030000 017f0800 204e0000 08000000 00000000 0000f83f 01400400 05000000 027f0000": "a=5 b=1.5",
			"00030000 033f0400 eeeeeeee 01000200 05000000 023f0000":                            "a=5 b=NULL",
			"00030000 01800400 09000000 01000200 05000000 023f0000":                            "a=5 b=NULL +",
			"000b0000 12000000 09000060 01000000 07000000 01000010 0500":                       "a=5 b=NULL +",
			"000b0000 0e000000 01000010 05000000 01000010 0600":                                errRepeated.Error(),
			"000b0000 00000000":                   "field a: " + errMissing.Error(),
			"000b0000 08000000 01000070 ffffffff": errShort.Error(),
		},
		"@appendable union U switch (long) { case 1: short a; }; struct S { U u; };": {
			"00070000 06000000 02000000 0500": "u=2 u_a=NULL +",
		},
	})
}

func TestTheWritersDefaultExtensibilityMayDiffer(t *testing.T) {
	checkOutcomes(t, map[string]map[string]string{
		"struct I { long x; }; struct S { I i; short y; };": {
			"00090000 0a000000 04000000 07000000 0500":                            "i_x=7 y=5",
			"00090000 06000000 07000000 0500":                                     "i_x=7 y=5",
			"00090000 0c000000 04000000 07000000 05000100":                        "i_x=7 y=5 +",
			"000b0000 16000000 00000050 08000000 00000020 07000000 01000010 0500": "i_x=7 y=5",
			"000b0000 0e000000 00000020 07000000 01000010 0500":                   "i_x=7 y=5",
			"000b0000 0e000000 01000010 05000000 00000020 0700":                   errIDs.Error(),
			"000b0000 06000000 01000010 0500":                                     "field i_x: " + errMissing.Error(),
		},
	})
}

func TestWideTextInEachForm(t *testing.T) {
	checkOutcomes(t, map[string]map[string]string{
		"struct S { wstring<3> w; long n; };": {
			"00010000 03000000 61000000 3dd80000 00de0000 07000000":          "w=a😀 n=7", // ROS 2
			"00010000 04000000 61000000 62000000 63000000 00000000 07000000": "w=abc n=7",
			"00010000 06000000 61003dd8 00de0000 07000000":                   "w=a😀 n=7",
			"00070000 06000000 61003dd8 00de0000 07000000":                   "w=a😀 n=7",
			"00070000 03000000 61003dd8 00de0000 07000000":                   "w=a😀 n=7",
			"00070000 02000000 68000000 07000000":                            "w=h n=7",
			"00070000 02000000 68006900 07000000":                            "w=hi n=7",
			"00070000 02000000 3dd80000 07000000":                            "w=\xed\xa0\xbd n=7",
			"00070000 08000000 61006200 63006400 07000000":                   "field w: " + errBound.Error(),
		},
		"struct S { wstring w; short a, b; long n; };": {
			"00070000 02000000 68000100 02000000 07000000": "w=h a=1 b=2 n=7",
			"00070000 02000000 68006900 01000200 07000000": "w=hi a=1 b=2 n=7",
		},
		"@appendable struct S { wstring w; };": {"00090000 0c000000 04000000 61006200 07000000": "w=ab +"},
	})
}

func TestCollectionsOfIntegers(t *testing.T) {
	checkOutcomes(t, map[string]map[string]string{
		"struct S { sequence<int8> a; sequence<uint64> b; };": {
			"00010000 03000000 ff006400 01000000 00000000 ffffffff ffffffff": "a=[-1,0,100] b=[18446744073709551615]",
			"00000000 00000000 00000001 00000000 00000102":                   "a=[] b=[258]",
			"00010000 00000000 02000000 01000000 00000000":                   "field b: " + errShort.Error(),
		},
	})
}

func TestWhichArraysBecomeLeaves(t *testing.T) {
	const parts = "struct P { float x, y, z, w; }; struct Q { P p; float t; }; typedef sequence<long> List;"
	for member, want := range map[string]int{
		"double a[16]": 16, "double a[17]": 1, "string a[4][4]": 16, "long a[3][6]": 1, "P a[16]": 64, "Q a[12]": 60, "Q a[13]": 1,
		"octet a[4]": 1, "octet a[2][2]": 1, "int8 a[4]": 1, "char a[4]": 1, "List a[2]": 1, "long a[2147483647][2147483647]": 1,
	} {
		if got := len(layoutOf(parts + "struct S { " + member + "; };").Leaves); got != want {
			t.Errorf("%s has %d leaves", member, got)
		}
	}
}

func TestEmptyStructsCannotInflateWork(t *testing.T) {
	const empty = "struct E {}; struct F { E a[16]; }; struct G { F a[16]; };"
	if got := outcome(t, empty+"struct S { E e; sequence<E> list; E last; };", "00010000 02000000"); got != "list=[{},{}]" {
		t.Error(got)
	}
	for _, member := range []string{"sequence<E> a", "E a[2000000000][2000000000]", "sequence<G> a"} {
		d := layoutOf(empty + "struct S { " + member + "; @key long id; };").NewDecoder()
		payload := unhex("00010000 ffffff7f 00000000")
		_, rowErr := d.Decode(payload)
		if _, keyErr := d.Key(payload); !errors.Is(rowErr, errJSONSize) || !errors.Is(keyErr, errJSONSize) || cap(d.row.buffer) > 1<<20 {
			t.Errorf("%s: got %v and %v with %d bytes", member, rowErr, keyErr, cap(d.row.buffer))
		}
	}
}

func TestAGoStructRefusesAMutablePayload(t *testing.T) {
	for _, payload := range []string{"00030000 023f0000", "000b0000 00000000"} {
		if err := MustCodec[point]().Decode(unhex(payload), new(point)); err == nil || !strings.Contains(err.Error(), "is a mutable struct") {
			t.Errorf("%s: got %v", payload, err)
		}
	}
}
