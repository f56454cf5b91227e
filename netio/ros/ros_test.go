package ros

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

const rule = "\n================\n"

func fieldsOfIDL(t *testing.T, text string) []types.Field {
	t.Helper()
	typ, err := idl.ParseAnnounced(text)
	if err != nil {
		t.Fatal(err)
	}
	return typ.Fields
}

func TestNames(t *testing.T) {
	const wire = "sensor_msgs::msg::dds_::Imu_"
	for _, c := range [][2]string{
		{DDSType("sensor_msgs/msg/Imu"), wire},
		{DDSType("sensor_msgs/Imu"), wire},
		{DDSType("nav/action/Go_FeedbackMessage"), "nav::action::dds_::Go_FeedbackMessage_"},
		{DDSType("a::msg::B"), "a::msg::B"},
		{DDSType("../B"), "../B"},
		{ShownType(wire), "sensor_msgs/msg/Imu"},
		{ShownType("a::B_"), "a::B_"},
		{Canonical("::sensor_msgs::msg::Imu"), wire},
		{Canonical(wire), wire},
		{Canonical("::a::B"), "a::B"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestMessagesEqualTheirIDL(t *testing.T) {
	const point = "module p { module msg { module dds_ { struct Point_ { float x; }; }; }; }; typedef p::msg::dds_::Point_ P;"
	for text, members := range map[string]string{
		"bool a\nbyte b\nchar c\nfloat32 d\nfloat64 e\nint8 f\nuint64 g":       "boolean a; octet b; uint8 c; float d; double e; int8 f; uint64 g;",
		"string a\nstring<=5 b\nstring<=5[<=2] c\nstring<=5[3] d\nint16[] e":   "string a; string<5> b; sequence<string<5>, 2> c; string<5> d[3]; sequence<int16> e;",
		"wstring a\nwstring<=4[] b":                                            "wstring a; sequence<wstring<4> > b;",
		"int32 A=1\nint32 B = -2 # two\nstring C=\"a#b\"\nstring D=\nint32 x":  "int32 x;",
		"int32 a -1\nstring b \"x=y # z\"\nbool c True\nint8[2] d [1, 2]":      "int32 a; string b; boolean c; int8 d[2];",
		"# title\r\n\r\n \tint32\t\ta#note = 1\r\n  # more\rint32\u00a0b  ":    "int32 a; int32 b;",
		"# nothing\nuint8 ONLY=1":                                              "uint8 structure_needs_at_least_one_member;",
		"Point a\np/Point[2] b\np/msg/Point[] c\nfloat64 struct\nfloat64 long": "P a; P b[2]; sequence<P> c; double _struct; double _long;",
	} {
		got, err := ParseConcatenated("p/msg/M", text+rule+"MSG: p/Point\nfloat32 x")
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got.Name != "p::msg::dds_::M_" || !reflect.DeepEqual(got.Fields, fieldsOfIDL(t, point+"struct M {"+members+"};")) {
			t.Errorf("%q is\n%s", text, idl.Format(got))
		}
	}
}

func TestHeaderIsThePackagesOwnOrElseTheStandardOne(t *testing.T) {
	for more, want := range map[string]string{"": "std_msgs/msg/Header", rule + "MSG: p/Header\nint8 n": "p/msg/Header"} {
		if got, err := ParseConcatenated("p/M", "Header header"+more); err != nil || ShownType(got.Fields[0].Type.Name) != want {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	doubling := "A0 a"
	for i := range 30 {
		doubling += fmt.Sprintf("%sMSG: p/A%d\nA%d a\nA%[3]d b", rule, i, i+1)
	}
	for text, want := range map[string]string{
		"int32 a\n\nint32":                  `p/M:3: "int32" is neither a field`,
		"int32 a;":                          "p/M:1: \"int32 a;\" is neither",
		"int32 a\r\nint8 a":                 "p/M:2: the message already has a field a",
		"int32 a b":                         `"b" is no default value for a`,
		"double a":                          "double is neither a built-in type",
		"a/b/c/D a":                         "a/b/c/D is neither",
		"int32[0] a":                        "the size 0 is not",
		"int32[99999999999] a":              "the size 99999999999 is not",
		"int32[2][2] a":                     "is not a type such as",
		"int32<=4 a":                        "a bounded sequence is int32[<=4]",
		"int32[] A=1":                       "the constant A must be",
		"int32 A=":                          "the constant A has no value",
		"int32 a\n---\nint32 b":             "p/M:2: a message has no --- line",
		"int32 a\ntime stamp":               "p/M:2: this is a ROS 1 definition",
		"duration[] d":                      "builtin_interfaces/Duration",
		"int32 a\nq/Absent b":               "p/M:2: q/msg/Absent is unknown",
		"N n" + rule + "MSG: p/N\nM[] m":    "p/msg/M contains itself",
		"sensor_msgs/Range[] r":             "differs between ROS releases",
		"int32 a" + rule + "int32 b":        `p/M:3: a line of = must be followed by "MSG`,
		"int32 a" + rule + "MSG: b\nint8 c": `"b" is no name of a ROS type`,
		doubling + rule + "MSG: p/A30":      "more than 16384 members",
	} {
		if _, err := ParseConcatenated("p/M", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestActionGivesItsFeedbackTopic(t *testing.T) {
	all, err := ParseAction("Go.action", "p/action/Go", "Absent goal\n---\n--- # feedback\nfloat32 left")
	if err != nil {
		t.Fatal(err)
	}
	defined := map[string]*Definition{all[0].Name: all[0], all[1].Name: all[1]}
	linker := NewLinker(func(name string) *Definition { return cmp.Or(defined[name], Standard(name)) })
	got, err := linker.Type("p::action::dds_::Go_FeedbackMessage_")
	want := &types.Type{Kind: types.Struct, Fields: fieldsOfIDL(t, "struct U { octet uuid[16]; }; struct F { float left; }; struct M { U goal_id; F feedback; };")}
	if err != nil || types.Mismatch(got, want) != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := linker.Type("p/action/Go"); !errors.Is(err, ErrUnknown) {
		t.Errorf("the action itself: %v", err)
	}
	if _, err := ParseAction("Go.action", "p/action/Go", "---"); err == nil || !strings.Contains(err.Error(), "this has 1") {
		t.Errorf("one separator: %v", err)
	}
}

func TestStandardMessagesAreCompleteAndSurviveIDL(t *testing.T) {
	linker := NewLinker(Standard)
	for _, name := range StandardNames() {
		typ, err := linker.Type(name)
		if err != nil {
			t.Fatal(err)
		}
		if back, err := idl.ParseAnnounced(idl.Format(typ)); err != nil || !reflect.DeepEqual(back, typ) {
			t.Errorf("%s came back as %v, %v", name, back, err)
		}
	}
}

// row decodes a little-endian XCDR1 sample, and gives "null" for what it lacks.
func row(t *testing.T, typ *types.Type, body string) string {
	t.Helper()
	layout, err := cdr.Flatten(typ)
	if err != nil {
		t.Fatal(err)
	}
	values, err := layout.NewDecoder().Decode([]byte("\x00\x01\x00\x00" + body))
	if err != nil {
		t.Fatal(err)
	}
	var cells []string
	for i, v := range values {
		cells = append(cells, cmp.Or(string(cdr.AppendText(nil, layout.Leaves[i].Type, v)), "null"))
	}
	return strings.Join(cells, " ")
}

func TestRangeOfHumbleAndOfLaterReleases(t *testing.T) {
	typ, err := NewLinker(Standard).Type("sensor_msgs/Range")
	if err != nil {
		t.Fatal(err)
	}
	const humble = "\x01\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00ir\x00\x01" + "\x00\x00\x00\x3f\x00\x00\x80\x3f\x00\x00\x80\x40\x00\x00\x00\x40"
	for body, want := range map[string]string{humble: "1 2 ir 1 0.5 1 4 2 null", humble + "\x00\x00\x80\x3e": "1 2 ir 1 0.5 1 4 2 0.25"} {
		if got := row(t, typ, body); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzConcatenated(f *testing.F) {
	f.Add("Header h\nstring<=3[<=2] s [\"a\"]\nN[2] n" + rule + "MSG: p/N\nint8 A=1")
	f.Fuzz(func(t *testing.T, text string) {
		if typ, err := ParseConcatenated("p/M", text); err == nil {
			if back, err := idl.ParseAnnounced(idl.Format(typ)); err != nil || !reflect.DeepEqual(back, typ) {
				t.Errorf("it came back from IDL as %v, %v", back, err)
			}
		}
	})
}
