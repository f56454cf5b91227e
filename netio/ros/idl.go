package ros

import (
	"fmt"
	"regexp"

	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// elsewhere is the file name of a struct that stands in for an included message.
const elsewhere = "a ROS message that is defined elsewhere"

var includedMessage = regexp.MustCompile(`^(\w+)/msg/(\w+)\.idl$`)

// LoadIDL reads any IDL file. Its structs named as ROS names them, pkg::msg::Name, get their names on the wire.
// A message that it includes need not be among the loader's folders, as it is linked by name.
func LoadIDL(loader idl.Loader, path string) ([]*Definition, error) {
	loader.Supply = func(target string) (name, text string) {
		parts := includedMessage.FindStringSubmatch(target)
		if parts == nil {
			return "", ""
		}
		return elsewhere, fmt.Sprintf("module _%s { module msg { struct _%s { octet unknown; }; }; };", parts[1], parts[2])
	}
	structs, err := loader.Load(path)
	var all []*Definition
	for _, s := range structs {
		if s.Pos.Filename != elsewhere {
			all = append(all, withCarrier(fromIDL(s))...)
		}
	}
	return all, err
}

func fromIDL(s idl.Struct) *Definition {
	d := &Definition{Name: Canonical(s.Name), Place: s.Pos.String(), Refusal: s.Refusal}
	if s.Refusal != nil {
		return d
	}
	root := *s.Type
	root.Name = d.Name
	d.typ, _ = replace(&root, func(part *types.Type) (*types.Type, error) {
		// A key list may have marked keys in this one use of a struct.
		if part.Kind == types.Struct && idlName.MatchString(part.Name) && !part.Keyed() {
			return d.refer(Canonical(part.Name), use{place: d.Place}), nil
		}
		return nil, nil
	})
	return d
}
