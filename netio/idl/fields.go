package idl

import (
	"cmp"
	"crypto/md5" //nolint:gosec // XTypes prescribes it for member ids
	"encoding/binary"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// fieldList adds members to a struct or union, and gives them their ids.
type fieldList struct {
	*resolver
	scope  string
	owner  *types.Type
	taken  map[string]bool
	nextID uint32
	hashed bool // ids come from names, where they would otherwise count up
}

func (r *resolver) newFieldList(scope string, d *definition, owner *types.Type) *fieldList {
	l := &fieldList{resolver: r, scope: scope, owner: owner, taken: map[string]bool{}, hashed: d.Annotations.hashesIDs(r.hashedIDs)}
	if owner.Kind == types.Union {
		l.nextID = 1 // the discriminator has 0
	}
	for _, f := range owner.Fields {
		l.taken[f.Name], l.nextID = true, f.ID+1
	}
	return l
}

// hashesIDs reads @autoid, whose default is HASH. Without it the choice of the modules around holds.
func (list annotations) hashesIDs(around bool) bool {
	if a := list.find("autoid"); a != nil {
		return !strings.EqualFold(joinTokens(a.argument()), "sequential")
	}
	return around
}

func (l *fieldList) add(m *member) error {
	notes := m.Type.Annotations
	f := types.Field{Key: notes.has("key"), Optional: notes.has("optional")}
	switch {
	case notes.has("non_serialized"):
		return nil
	case f.Key && f.Optional:
		return errorAt(m.Type.Pos, "a key cannot be optional")
	}
	base, err := l.typeOf(l.scope, m.Type)
	if err != nil {
		return err
	}
	for _, declared := range m.Declarators {
		if f.Name, err = notes.name(unescape(declared.Name)); err != nil {
			return err
		}
		if l.taken[f.Name] {
			return errorAt(declared.Pos, "the %v already has a field %s", l.owner.Kind, f.Name)
		}
		if f.Type, err = l.withDimensions(l.scope, base, declared); err != nil {
			return err
		}
		if f.ID, err = l.id(notes, f.Name); err != nil {
			return err
		}
		l.taken[f.Name], l.nextID = true, f.ID+1
		l.owner.Fields = append(l.owner.Fields, f)
	}
	return nil
}

func (l *fieldList) id(notes annotations, name string) (uint32, error) {
	switch given, hash := notes.find("id"), notes.find("hashid"); {
	case l.owner.Extensibility != types.Mutable:
		return 0, nil
	case given != nil:
		id, err := l.evaluateWithin(l.scope, given.Pos, given.argument(), 0, types.MaxID)
		return uint32(id), err
	case len(hash.argument()) > 0:
		text, err := hash.text(name)
		return hashID(cmp.Or(text, name)), err
	case hash != nil || l.hashed:
		return hashID(name), nil
	}
	return l.nextID, nil
}

func hashID(name string) uint32 {
	sum := md5.Sum([]byte(name)) //nolint:gosec // not for security
	return binary.LittleEndian.Uint32(sum[:]) & types.MaxID
}
