package idl

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const text = `#ifndef RIG_IDL
#define RIG_IDL
#define WIDE (1 << 2) // a macro
#pragma once
/* a block
   comment */
module rig {
  const string GREETING = "hello; }";
  const double RATE = 1.5e-3;
  const long N = 2 + 3 * 2 - (WIDE >> 1);
  enum Mode { IDLE, @value(5) RUN, STOP };
  typedef double Vector[3], Scalar;
  @sqlbus_time typedef long long Instant;
  struct Id { long cell; long unit; };
  module inner {
    @extensibility(APPENDABLE) @verbatim(language="comment", text="a (note")
    struct Base { @key unsigned long long seq; Id id; };
  };
  struct Sample : inner::Base {
    @optional @unit("m") Vector grid[2][rig::N];
    sequence<sequence<string<N>, 0x10>> names;
    @key(FALSE) octet _struct, b[WIDE];
    sequence<Instant> stamps;
    ::rig::Mode mode;
#if 0
    this isn't IDL
#else
    unsigned short u;
#endif
  };
#pragma keylist Sample id.unit, mode
};
#endif`
	const want = `module rig { @final struct Id {
  int32 cell;
  @key int32 unit;
}; };
module rig { enum Mode { IDLE, @value(5) RUN, STOP }; };
module rig { @appendable struct Sample {
  @key uint64 seq;
  @key ::rig::Id id;
  @optional double grid[2][6][3];
  sequence<sequence<string<6>, 16> > names;
  uint8 _struct;
  uint8 b[4];
  @sqlbus_time sequence<int64> stamps;
  @key ::rig::Mode mode;
  uint16 u;
}; };
`
	structs, err := Parse("rig.idl", text)
	if err != nil || len(structs) != 3 {
		t.Fatalf("%d structs, %v", len(structs), err)
	}
	if structs[0].Keyed() || structs[1].Name != "rig::inner::Base" || structs[1].Fields[1].Key {
		t.Errorf("the key list changed other structs: %+v, %+v", structs[0], structs[1])
	}
	if got := Format(structs[2]); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestMistakesAreLocated(t *testing.T) {
	for text, want := range map[string]string{
		"struct A {\n  long x\n};":                      "a.idl:3:1: unexpected token",
		"module m {\nstruct A { long x; }\n};":          "a.idl:3:1: unexpected token",
		"struct A {\n  lnog x;\n};":                     "a.idl:2:3: lnog is not defined",
		"struct A { long x, x; };":                      "a.idl:1:20: the struct already has a field x",
		"struct A { long x[0]; };":                      "a.idl:1:17: 0 is not between 1 and",
		"struct A { long x[1/0]; };":                    "divides by zero",
		"const float F = 1.5; struct A { long x[F]; };": `"1.5" is not a whole number`,
		"struct A { long x; }; struct A { long x; };":   "a.idl:1:23: A is already defined at a.idl:1:1",
		"struct A { @key @optional long x; };":          "a key cannot be optional",
		"struct A { @sqlbus_time long x; };":            "needs an int64",
		"struct A { long x; };\n#pragma keylist A y":    "a.idl:2:1: the key list names y",
		"struct A { long x; }; /* open":                 "a.idl:1:23: a comment or quotation is never closed",
		"#include \"b.idl\"":                            "a.idl:1:1: #include works only in files",
		"union U switch (float) { case 1: long a; };":   "a.idl:1:17: a union must switch on",
		"union U switch (long) { case NO: long a; };":   "a.idl:1:30: NO is not defined",
		"union U switch (char) { case 'ab': long a; };": "is not a whole number or a character",
		"union U switch (long) { case 1: long a, b; };": "exactly one member",
		"@mutable struct A { @id(-1) long x; };":        "a.idl:1:21: -1 is not between 0 and 268435455",
		"@bit_bound(4) bitmask B { @position(4) X };":   "4 is not between 0 and 3",
		"#if A > 2\n#endif":                             "a.idl:1:1: the condition",
	} {
		if _, err := Parse("a.idl", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestUnsupportedConstructsSpareOtherStructs(t *testing.T) {
	for text, want := range map[string]string{
		"union U switch (long) { case 1: sequence<U> a; }; struct A { U u; };":          "recursive types",
		"@mutable struct A { @id(1) long x; @id(1) long y; };":                          "gives y the id 1, which is taken",
		"union U switch (long) { case 1: long a; case 1: long b; }; struct A { U u; };": "has the case 1 twice",
		"struct A { map<string, sequence<long>, 3> m; };":                               "maps",
		"struct A { long double x; fixed<4,2> y; };":                                    "long doubles",
		"struct A; struct A { sequence<A> children; };":                                 "recursive types",
		"interface I { struct S { long x; }; }; struct A { I::S s; };":                  "interfaces",
		"@annotation note { string text; }; struct A { any a; };":                       "of type any",
	} {
		structs, err := Parse("a.idl", text+"\nstruct Good { long x; };")
		if len(structs) != 1 || !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %d structs and %v", text, len(structs), err)
		}
	}
}

func TestAnnouncedTextIsBounded(t *testing.T) {
	series := func(first, format string, count int) string {
		for i := range count {
			first += fmt.Sprintf(format, i+1, i)
		}
		return first
	}
	wide := series("struct S0 {", "long f%d_%d;", 2000) + "};"
	for want, text := range map[string]string{
		"members, counting nested":  series("struct S0 { long x; };", "struct S%d { S%d a, b, c, d; };", 30),
		"type is nested more than":  series("struct S0 { long x; };", "struct S%d { S%d a; };", 40),
		"field names take":          series("struct S0 { long "+strings.Repeat("x", 5000)+"; };", "struct S%d { S%d a, b; };", 12),
		"repeat too many fields":    series(wide, "struct S%d : S%d {};", 100),
		"expands to too much":       series("#define M0 x\n", "#define M%d M%[2]d M%[2]d\n", 60),
		"1:714: the text is nested": strings.Repeat("module m { ", 1000),
		"text is nested more than":  "struct A { " + strings.Repeat("sequence<@a(;>)", 1000),
		"expression is too long":    "struct A { long x[" + strings.Repeat("-", 1000) + "1]; };",
		"defines no struct":         "",
	} {
		if _, err := ParseAnnounced(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %s", err, want)
		}
	}
}
