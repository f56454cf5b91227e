package types

import (
	"errors"
	"fmt"
	"slices"
)

// MaxID is the largest id that a member of a mutable type can have.
const MaxID = 1<<28 - 1

// Limits on a type once every use of a struct is written out. A few lines of IDL can describe an
// exponentially large type, and types arrive from the network.
const (
	MaxDepth     = 32
	MaxMembers   = 16384
	maxNameBytes = 2 << 20
	maxCases     = 1 << 16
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

// Textual reports whether k is a character or string of either width.
func (k Kind) Textual() bool { return k == Char || k == String || k == WideChar || k == WideString }

// Keyed reports whether t has a key field of its own. Keys inside a nested struct count only when the
// field that holds it is a key too.
func (t *Type) Keyed() bool {
	return slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Key })
}

// Check refuses a type that is beyond the limits or contradicts itself. Walking a type that passes is cheap.
func (t *Type) Check() error {
	left := budget{members: MaxMembers, nameBytes: maxNameBytes, labels: maxCases}
	return left.spend(t, 0, 0)
}

type budget struct{ members, nameBytes, labels int }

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
	case b.labels < 0:
		return fmt.Errorf("the type's unions have more than %d case labels", maxCases)
	case t.Kind == Array && t.Length <= 0:
		return errors.New("an array has no elements")
	case t.Bits != 0 && (t.Kind != Enum || t.Bits != 8 && t.Bits != 16):
		return fmt.Errorf("%v %s cannot have %d bits", t.Kind, t.Name, t.Bits)
	case t.Elem != nil:
		return b.spend(t.Elem, depth+1, pathBytes)
	}
	if err := t.checkMembers(); err != nil {
		return fmt.Errorf("%v %s %w", t.Kind, t.Name, err)
	}
	if t.Kind == Union {
		if err := b.spend(t.Discriminator, depth+1, pathBytes); err != nil {
			return err
		}
	}
	for _, f := range t.Fields {
		b.labels -= len(f.Cases)
		if err := b.spend(f.Type, depth+1, pathBytes+len(f.Name)); err != nil {
			return err
		}
	}
	return nil
}

// Discriminates reports whether a union can switch on values of kind k.
func (k Kind) Discriminates() bool { return k >= Bool && k <= Uint64 || k == Enum || k == WideChar }

// checkMembers refuses members that a payload could not tell apart.
func (t *Type) checkMembers() error {
	if t.Kind == Union && (t.Discriminator == nil || !t.Discriminator.Kind.Discriminates()) {
		return errors.New("does not switch on an integer, boolean, character or enum")
	}
	if t.Kind != Union && t.Extensibility != Mutable {
		return nil
	}
	ids, cases, defaults := map[uint32]bool{}, map[int64]bool{}, 0
	for _, f := range t.Fields {
		if t.Kind == Struct && ids[f.ID] || f.ID > MaxID {
			return fmt.Errorf("gives %s the id %d, which is taken or too large", f.Name, f.ID)
		}
		ids[f.ID] = true
		for _, value := range f.Cases {
			if cases[value] {
				return fmt.Errorf("has the case %d twice", value)
			}
			cases[value] = true
		}
		if f.Default {
			defaults++
		}
	}
	if defaults > 1 {
		return errors.New("has two default cases")
	}
	return nil
}
