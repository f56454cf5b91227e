// Package types is the one model of a topic's data type, whether it came from a Go struct, IDL text or
// the columns of a file.
package types

// Kind says how a value is laid out.
type Kind uint8

// The kinds of value.
const (
	Bool Kind = iota + 1
	Char
	Int8
	Uint8 // also IDL's octet
	Int16
	Uint16
	Int32
	Uint32
	Int64
	Uint64
	Float32
	Float64
	String
	Enum
	Time // an int64 on the wire: nanoseconds since 1970, UTC
	Array
	Sequence
	Struct
	WideChar   // a UTF-16 code unit
	WideString // text in UTF-16
	Union
)

// Extensibility says how later versions of a struct or union may differ, which decides its encoding.
type Extensibility uint8

// The extensibilities.
const (
	Final      Extensibility = iota
	Appendable               // fields may be added at the end
	Mutable                  // fields travel with their ids, and may be added, removed and reordered
)

func (e Extensibility) String() string { return [...]string{"final", "appendable", "mutable"}[e] }

// Type describes a value. It is not changed once built. A typedef is the type that it names, and a bit mask or
// bit set the unsigned integer that holds it.
type Type struct {
	Kind          Kind
	Name          string        // Struct, Union and Enum: the scoped name, such as "sensors::Reading"
	Fields        []Field       // Struct, with inherited fields first, and Union
	Extensibility Extensibility // Struct and Union
	Discriminator *Type         // Union: an integer, Bool, Char or Enum
	Labels        []Label       // Enum
	Bits          int           // Enum: 8 or 16 where XCDR2 gives it fewer than 32 bits, or else 0
	Elem          *Type         // Array and Sequence
	Length        int           // Array: its length. Sequence and strings: the bound, or 0 for none
	Masks         bool          // Array and Sequence: Elem holds a bit mask, for which XCDR2 adds a length that integers lack
}

// Field is a member of a struct or union.
type Field struct {
	Name     string
	Type     *Type
	Key      bool
	Optional bool
	ID       uint32  // in a Mutable type, or else 0
	Cases    []int64 // in a union: the discriminator's values that select it
	Default  bool    // in a union: so do all values that select no other
}

// Label names one value of an enum.
type Label struct {
	Name  string
	Value int32
}
