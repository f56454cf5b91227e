package idl

import "testing"

func checkRestated(t *testing.T, text, want string) {
	t.Helper()
	typ, err := ParseAnnounced(text)
	if err != nil {
		t.Fatal(err)
	}
	if got := Format(typ); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestUnionsAndBits(t *testing.T) {
	checkRestated(t, `module m { @bit_bound(3) enum Mode { OFF, ON, AUTO }; const Mode USUAL = AUTO; };
		@bit_bound(40) bitmask Flags { A, @position(39) B };
		bitset Low { bitfield<3> a, b; bitfield<2>; };
		bitset High : Low { @unit("m") bitfield<1, boolean> c; };
		union ByMode;
		@extensibility(MUTABLE) union ByMode switch (@key m::Mode) { case OFF: case m::ON: Low low; @id(9) case m::USUAL: High high; default: ::Flags flags[2]; };
		union ByChar switch (wchar) { case L'é': case '\n': case '\0': case '\x7': wstring<2> w; };
		@appendable union ByMask switch (Flags) { case A | B: case 0xffffffffffffffff: boolean b; };
		union ByBool switch (boolean) { case TRUE: default: wchar c; };
		struct S { ByMode a; ByChar b; ByMask c; ByBool d; };`,
		`module m { @bit_bound(8) enum Mode { OFF, ON, AUTO }; };
@bit_bound(64) bitmask sqlbus_6 { sqlbus_7 };
@mutable union ByMode switch (::m::Mode) {
  case 0: case 1: @id(1) uint8 low;
  case 2: @id(9) uint16 high;
  default: @id(10) ::sqlbus_6 flags[2];
};
@final union ByChar switch (wchar) {
  case 233: case 10: case 0: case 7: wstring<2> w;
};
@appendable union ByMask switch (uint64) {
  case 549755813889: case 18446744073709551615: boolean b;
};
@final union ByBool switch (boolean) {
  case TRUE: default: wchar c;
};
@final struct S {
  ::ByMode a;
  ::ByChar b;
  ::ByMask c;
  ::ByBool d;
};
`)
}

// The ids of "first" and "name" are those in Cyclone's payloads.
func TestMemberIDs(t *testing.T) {
	checkRestated(t, `@autoid module m { @mutable struct Base { long first; }; };
		struct S : m::Base { long next; @hashid("name") long other; @id(value=3) long a; long b, c; };`,
		`@mutable struct S {
  @id(64291979) int32 first;
  @id(64291980) int32 next;
  @id(210987184) int32 other;
  @id(3) int32 a;
  @id(4) int32 b;
  @id(5) int32 c;
};
`)
}

func TestIDLInTheStyleOfROS2(t *testing.T) {
	checkRestated(t, `module rig {
  module msg {
    typedef double double__9[9];
    module Probe_Constants {
      @verbatim (language="comment", text=
        "Off, or \"idle\" (see below" "\n"
        "http://example.org // # '")
      const int8 MODE_OFF = -1;
      const uint64 ALL = 18446744073709551615;
      const int64 LEAST = -9223372036854775808;
      const boolean ARMED = TRUE;
      const octet MARK = 0x7f;
      const float SMALL = -1.5e-07;
      const double BIG = 1e+30;
      const char LETTER = ';';
      const string NAME = "a, b; }" "c";
      const wstring WIDE = L"é";
    };
    typedef string<8> string__8;
    typedef string__8 string__8__2[2];
    struct Empty { uint8 structure_needs_at_least_one_member; };
    typedef rig::msg::Empty rig__msg__Empty;
    typedef rig__msg__Empty rig__msg__Empty__2[2];
    @verbatim (language="comment", text=
      " Température" "\n" " in °C")
    struct Probe {
      @default (value=-1.5)
      @unit (value="m/s^2")
      @range (min=-2, max=2)
      float x;
      @default (value="(1.0, 2.0)")
      double__9 covariance;
      @default (value="('a', \"b\")")
      string__8__2 names;
      @default (value=FALSE)
      boolean fixed;
      string map;
      uint8 default;
      sequence<wstring<4>, 3> notes;
      rig__msg__Empty__2 pair;
    };
  };
};`, `module rig { module msg { @final struct Empty {
  uint8 structure_needs_at_least_one_member;
}; }; };
module rig { module msg { @final struct Probe {
  float x;
  double covariance[9];
  string<8> names[2];
  boolean _fixed;
  string _map;
  uint8 _default;
  sequence<wstring<4>, 3> notes;
  ::rig::msg::Empty pair[2];
}; }; };
`)
}
