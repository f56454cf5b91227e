package ros

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// ParseConcatenated reads a definition as rosbag2 stores it: the text of the type with the given name, and then
// of each that it uses, after a line of '=' and a line "MSG: pkg/Name". Standard messages may be left out.
func ParseConcatenated(name, text string) (*types.Type, error) {
	defined := map[string]*Definition{}
	for i, lines := range sections(splitLines(name, text), func(text string) bool { return strings.Trim(text, "=") == "" }) {
		part := name
		if i > 0 {
			if len(lines) == 0 {
				continue
			}
			heading, ok := strings.CutPrefix(lines[0].text, "MSG:")
			if !ok {
				return nil, fmt.Errorf(`%s: a line of = must be followed by "MSG: pkg/Name"`, lines[0].place)
			}
			part, lines = strings.TrimSpace(heading), lines[1:]
		}
		d, err := define(name, part, lines)
		if err != nil {
			return nil, err
		}
		defined[d.Name] = d
	}
	return NewLinker(func(name string) *Definition { return cmp.Or(defined[name], Standard(name)) }).Type(name)
}
