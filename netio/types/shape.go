package types

import (
	"errors"
	"fmt"
	"slices"
)

// Limits on a type once every use of a struct is written out. A few lines of IDL can describe an
// exponentially large type, and types arrive from the network.
const (
	MaxDepth     = 32
	MaxMembers   = 16384
	maxNameBytes = 2 << 20
)

var kinds = [...]struct {
	name string
	size int
}{
	Bool: {"bool", 1}, Char: {"char", 1}, Int8: {"int8", 1}, Uint8: {"uint8", 1},
	Int16: {"int16", 2}, Uint16: {"uint16", 2}, Int32: {"int32", 4}, Uint32: {"uint32", 4},
	Int64: {"int64", 8}, Uint64: {"uint64", 8}, Float32: {"float32", 4}, Float64: {"float64", 8},
	String: {"string", 0}, Enum: {"enum", 4}, Time: {"time", 8},
	Array: {"array", 0}, Sequence: {"sequence", 0}, Struct: {"struct", 0},
	WideChar: {"wchar", 2}, WideString: {"wstring", 0}, Union: {"union", 0},
}

// String names the kind for messages.
func (k Kind) String() string { return kinds[k].name }

// Size is the number of bytes that a value takes on the wire, or 0 where the kind alone does not say.
func (k Kind) Size() int { return kinds[k].size }

// Unsigned reports whether k is one of Uint8, Uint16, Uint32 and Uint64.
func (k Kind) Unsigned() bool { return k == Uint8 || k == Uint16 || k == Uint32 || k == Uint64 }

// Keyed reports whether t has a key field of its own. Keys inside a nested struct count only when the
// field that holds it is a key too.
func (t *Type) Keyed() bool {
	return slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Key })
}

// Check refuses a type that is beyond the limits or has a part that holds no data. Walking a type that
// passes is cheap, and each of its values takes at least a byte on the wire.
func (t *Type) Check() error {
	left := budget{members: MaxMembers, nameBytes: maxNameBytes}
	return left.spend(t, 0, 0)
}

type budget struct{ members, nameBytes int }

func (b *budget) spend(t *Type, depth, pathBytes int) error {
	b.members--
	b.nameBytes -= pathBytes
	switch {
	case depth > MaxDepth:
		return fmt.Errorf("the type is nested more than %d deep", MaxDepth)
	case b.members < 0:
		return fmt.Errorf("the type has more than %d members, counting nested ones", MaxMembers)
	case b.nameBytes < 0:
		return fmt.Errorf("the type's field names take more than %d bytes", maxNameBytes)
	case t.Kind == Struct && len(t.Fields) == 0:
		return fmt.Errorf("struct %s has no fields", t.Name)
	case t.Kind == Array && t.Length <= 0:
		return errors.New("an array has no elements")
	case t.Elem != nil:
		return b.spend(t.Elem, depth+1, pathBytes)
	}
	for _, f := range t.Fields {
		if err := b.spend(f.Type, depth+1, pathBytes+len(f.Name)); err != nil {
			return err
		}
	}
	return nil
}
