package ros

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// placeholder is the field that ROS gives a message without any, since a struct cannot be empty.
const placeholder = "structure_needs_at_least_one_member"

// A ROS char is a number, unlike IDL's.
var primitives = map[string]types.Kind{
	"bool": types.Bool, "byte": types.Uint8, "char": types.Uint8, "float32": types.Float32, "float64": types.Float64,
	"int8": types.Int8, "int16": types.Int16, "int32": types.Int32, "int64": types.Int64,
	"uint8": types.Uint8, "uint16": types.Uint16, "uint32": types.Uint32, "uint64": types.Uint64,
	"string": types.String, "wstring": types.WideString,
}

var (
	lineEnd     = regexp.MustCompile(`\r\n?|\n`)
	declaration = regexp.MustCompile(`^(\S+) ([A-Za-z]\w*)(?: ?(=) ?(.*)| (.+))?$`)
	typeText    = regexp.MustCompile(`^([\w/]+)(?:<=(\d+))?(\[(?:(<=)?(\d+))?\])?$`)
	// A default starts like a number, a truth value or a list. Another word is a second name or a bare comment.
	defaultValue = regexp.MustCompile(`(?i)^([-+.\d\[]|true$|false$|nan$|inf)`)

	errROS1 = errors.New("this is a ROS 1 definition, and only ROS 2 is supported")
)

// line is a line without its comment, with single spaces between its words.
type line struct{ place, text string }

// splitLines may cut a string constant or default at a '#' within it. Neither is sent, so neither is kept.
func splitLines(file, text string) (lines []line) {
	for i, text := range lineEnd.Split(text, -1) {
		text, _, _ = strings.Cut(text, "#")
		if words := strings.Fields(text); len(words) > 0 {
			lines = append(lines, line{fmt.Sprintf("%s:%d", file, i+1), strings.Join(words, " ")})
		}
	}
	return lines
}

// ParseMessage reads the text of a .msg file, whose type has a name such as "sensor_msgs/msg/Imu". Errors start
// with file:line. A ROS 1 definition is no mistake, and comes back with a Refusal.
func ParseMessage(file, name, text string) (*Definition, error) {
	return define(file, name, splitLines(file, text))
}

func define(file, name string, lines []line) (*Definition, error) {
	d := &Definition{Name: DDSType(name), Place: file}
	if _, _, _, ok := Split(d.Name); !ok {
		return nil, fmt.Errorf("%s: %q is no name of a ROS type, whose package and name have only letters, digits and _", file, name)
	}
	d.typ = &types.Type{Kind: types.Struct, Name: d.Name}
	for _, l := range lines {
		if err := d.declare(l); errors.Is(err, errROS1) {
			return &Definition{Name: d.Name, Place: file, Refusal: fmt.Errorf("%s: %w", l.place, err)}, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", l.place, err)
		}
	}
	if d.typ.Fields == nil {
		d.typ.Fields = []types.Field{{Name: placeholder, Type: &types.Type{Kind: types.Uint8}}}
	}
	return d, nil
}

func (d *Definition) declare(l line) error {
	parts := declaration.FindStringSubmatch(l.text)
	switch {
	case l.text == partSeparator:
		return errors.New("a message has no --- line: this is a service or an action")
	case parts == nil:
		return fmt.Errorf("%.60q is neither a field (TYPE name) nor a constant (TYPE NAME=value)", l.text)
	}
	name, constant, preset := parts[2], parts[3] != "", parts[5]
	t, err := d.typeOf(parts[1], l.place)
	if err != nil {
		return err
	}
	isText := t.Kind == types.String || t.Kind == types.WideString
	switch {
	case constant && (t.Kind == types.Struct || t.Elem != nil):
		return fmt.Errorf("the constant %s must be a number, a bool or a string", name)
	case constant && !isText && parts[4] == "":
		return fmt.Errorf("the constant %s has no value", name)
	case constant:
		return nil
	case preset != "" && !isText && !defaultValue.MatchString(preset):
		return fmt.Errorf("%.60q is no default value for %s: a line has one field, and a comment starts with #", preset, name)
	case len(d.typ.Fields) == types.MaxMembers:
		return fmt.Errorf("the message has more than %d fields", types.MaxMembers)
	case slices.ContainsFunc(d.typ.Fields, func(f types.Field) bool { return f.Name == name }):
		return fmt.Errorf("the message already has a field %s", name)
	}
	d.typ.Fields = append(d.typ.Fields, types.Field{Name: name, Type: t})
	return nil
}

func (d *Definition) typeOf(text, place string) (*types.Type, error) {
	parts := typeText.FindStringSubmatch(text)
	if parts == nil {
		return nil, fmt.Errorf("%.60q is not a type such as int32, string<=8, float64[3], Point[] or pkg/Name[<=4]", text)
	}
	base, bound, brackets, atMost, count := parts[1], parts[2], parts[3], parts[4], parts[5]
	t, err := d.baseType(base, place)
	if err != nil {
		return nil, err
	}
	if bound != "" && t.Kind != types.String && t.Kind != types.WideString {
		return nil, fmt.Errorf("only strings have a bound of their own: a bounded sequence is %s[<=%s]", base, bound)
	}
	if t.Length, err = size(bound); err != nil || brackets == "" {
		return t, err
	}
	collection := &types.Type{Kind: types.Sequence, Elem: t}
	if count != "" && atMost == "" {
		collection.Kind = types.Array
	}
	collection.Length, err = size(count)
	return collection, err
}

func (d *Definition) baseType(name, place string) (*types.Type, error) {
	if kind, ok := primitives[name]; ok {
		return &types.Type{Kind: kind}, nil
	}
	u := use{place: place}
	switch pkg, _, _, _ := Split(d.Name); {
	case name == "time":
		return nil, fmt.Errorf("%w, where time is builtin_interfaces/Time", errROS1)
	case name == "duration":
		return nil, fmt.Errorf("%w, where duration is builtin_interfaces/Duration", errROS1)
	case shownName.MatchString(name):
	case strings.Contains(name, "/") || name[0] < 'A' || name[0] > 'Z':
		return nil, fmt.Errorf("%s is neither a built-in type, such as int32 or float64, nor a message, such as Point or pkg/Point", name)
	case name == "Header":
		u.fallback = DDSType("std_msgs/Header")
		fallthrough
	default:
		name = pkg + "/" + name
	}
	return d.refer(DDSType(name), u), nil
}

func size(digits string) (int, error) {
	if digits == "" {
		return 0, nil
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("the size %s is not from 1 to 2147483647", digits)
	}
	return int(n), nil
}
