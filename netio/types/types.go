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
)

// Type describes a value. It is not changed once built.
type Type struct {
	Kind       Kind
	Name       string  // Struct and Enum: the scoped name, such as "sensors::Reading"
	Fields     []Field // Struct
	Appendable bool    // Struct: later versions may add fields at the end
	Labels     []Label // Enum
	Elem       *Type   // Array and Sequence
	Length     int     // Array: its length. Sequence and String: the bound, or 0 for none
}

// Field is a member of a struct.
type Field struct {
	Name     string
	Type     *Type
	Key      bool
	Optional bool
}

// Label names one value of an enum.
type Label struct {
	Name  string
	Value int32
}
