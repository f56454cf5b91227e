package types

import (
	"fmt"
	"reflect"
	"strings"
	"unicode"
)

// Member is a field of a Go struct that travels on the bus.
type Member struct {
	Name   string // on the bus
	GoName string
	Key    bool
	Type   reflect.Type
	Offset uintptr
}

// Members lists the exported fields of a Go struct, as their `sqlbus` tags name and mark them. The fields
// of an embedded struct without a tag count as the outer struct's own.
func Members(goType reflect.Type) ([]Member, error) {
	members, err := appendMembers(nil, goType, 0)
	if err != nil {
		return nil, err
	}
	owners := make(map[string]string, len(members))
	for _, m := range members {
		if other, taken := owners[m.Name]; taken {
			return nil, fmt.Errorf("fields %s and %s are both named %q: tag one `sqlbus:\"name=other\"`", other, m.GoName, m.Name)
		}
		owners[m.Name] = m.GoName
	}
	return members, nil
}

func appendMembers(members []Member, goType reflect.Type, base uintptr) ([]Member, error) {
	for f := range goType.Fields() {
		var err error
		switch tag := f.Tag.Get("sqlbus"); {
		case tag == "-":
		case f.Anonymous && tag == "" && isRecord(f.Type):
			members, err = appendMembers(members, f.Type, base+f.Offset)
		case f.IsExported() || f.Anonymous:
			m := Member{Name: SnakeCase(f.Name), GoName: f.Name, Type: f.Type, Offset: base + f.Offset}
			err = m.applyTag(tag)
			members = append(members, m)
		case tag != "":
			err = fmt.Errorf("it has the tag %q but is not exported", tag)
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return members, nil
}

func (m *Member) applyTag(tag string) error {
	for word := range strings.SplitSeq(tag, ",") {
		word = strings.TrimSpace(word)
		name, renames := strings.CutPrefix(word, "name=")
		switch {
		case word == "":
		case word == "key":
			m.Key = true
		case renames && name != "":
			m.Name = name
		default:
			return fmt.Errorf(`unknown word %q in its sqlbus tag: use "key", "name=NAME" or "-"`, word)
		}
	}
	return nil
}

// SnakeCase lowers name and puts "_" between its words: MoteID is mote_id, and HTTPPort is http_port.
func SnakeCase(name string) string {
	var out strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && startsWord(runes[i-1], runes[i+1:]) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

// startsWord judges a capital by its neighbours. The s of a plural such as IDs is no new word.
func startsWord(before rune, after []rune) bool {
	if !unicode.IsUpper(before) {
		return unicode.IsLetter(before) || unicode.IsDigit(before)
	}
	if len(after) == 0 || !unicode.IsLower(after[0]) {
		return false
	}
	plural := after[0] == 's' && (len(after) == 1 || !unicode.IsLower(after[1]))
	return !plural
}
