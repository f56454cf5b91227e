// Package schema works out, without touching a database, which table and columns hold a topic's fields and
// how a table has to change to take another layout.
package schema

import (
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Type is a column's type. Those from Int8 to Text are in the order in which a column widens.
type Type uint8

// The types of column.
const (
	Foreign Type = iota // one that we never create
	Int8
	Uint8
	Int16
	Uint16
	Int32
	Uint32
	Int64
	Uint64
	Whole // any signed or unsigned 64-bit value
	Double
	Text
	JSON
	Blob
	Time
)

// LargestExact bounds the whole numbers that a Double is sure to hold exactly.
const LargestExact = 1 << 53

const (
	jsonComment = "json"
	keyComment  = "key"
	offPageSize = 41 // the most that InnoDB keeps in the row for a value that it can move out
)

var typeInfo = [...]struct {
	sql      string
	size     int // bytes in an InnoDB row
	bits     int // whole numbers: of the largest value
	negative bool
}{
	Foreign: {size: offPageSize},
	Int8:    {"TINYINT", 1, 7, true},
	Uint8:   {"TINYINT UNSIGNED", 1, 8, false},
	Int16:   {"SMALLINT", 2, 15, true},
	Uint16:  {"SMALLINT UNSIGNED", 2, 16, false},
	Int32:   {"INT", 4, 31, true},
	Uint32:  {"INT UNSIGNED", 4, 32, false},
	Int64:   {"BIGINT", 8, 63, true},
	Uint64:  {"BIGINT UNSIGNED", 8, 64, false},
	Whole:   {"DECIMAL(20,0)", 9, 64, true},
	Double:  {sql: "DOUBLE", size: 8},
	Text:    {sql: "LONGTEXT", size: offPageSize},
	// The servers' JSON types reformat numbers or refuse deep nesting; their functions work on text too.
	JSON: {sql: "LONGTEXT COMMENT '" + jsonComment + "'", size: offPageSize},
	Blob: {sql: "LONGBLOB", size: offPageSize},
	Time: {sql: "DATETIME(6)", size: 8},
}

// Float32 is stored as Double because the servers print a FLOAT with only six digits.
var typeOfKind = map[types.Kind]Type{
	types.Bool: Int8, types.Int8: Int8, types.Uint8: Uint8, types.Int16: Int16, types.Uint16: Uint16,
	types.Int32: Int32, types.Uint32: Uint32, types.Int64: Int64, types.Uint64: Uint64,
	types.Float32: Double, types.Float64: Double,
	types.Char: Text, types.String: Text, types.Enum: Text, types.Time: Time,
	types.WideChar: Text, types.WideString: Text,
}

// String returns the type's SQL.
func (t Type) String() string {
	if t == Foreign {
		return "a type chosen by the table's owner"
	}
	return typeInfo[t].sql
}

// TypeOf returns the narrowest type that holds every value of a leaf.
func TypeOf(leaf cdr.Leaf) Type {
	if leaf.Blob() {
		return Blob
	}
	if t, ok := typeOfKind[leaf.Type.Kind]; ok {
		return t
	}
	return JSON
}

// ParseType reads a column's type and comment as information_schema gives them.
func ParseType(columnType, comment string) Type {
	sql := strings.ToUpper(columnType)
	if name, rest, found := strings.Cut(sql, "INT("); found { // MariaDB adds a display width
		_, attributes, _ := strings.Cut(rest, ")")
		sql = name + "INT" + attributes
	}
	for t := Int8; t <= Time; t++ {
		if sql != t.String() {
			continue
		}
		if t == Text && (comment == jsonComment || comment == jsonComment+" "+keyComment) {
			return JSON
		}
		return t
	}
	return Foreign
}

func (t Type) isWhole() bool { return t >= Int8 && t <= Whole }

// mayExceedDouble reports whether some values of the type are whole numbers beyond LargestExact.
func (t Type) mayExceedDouble() bool { return slices.Contains([]Type{Int64, Uint64, Whole}, t) }

// holds reports whether a column of type t takes values of type other.
func (t Type) holds(other Type) bool {
	switch {
	case t.isWhole() && other.isWhole():
		wide, narrow := typeInfo[t], typeInfo[other]
		return wide.bits >= narrow.bits && (wide.negative || !narrow.negative)
	case t == Double || t == Text:
		return other != Foreign && other <= t
	}
	return t == other
}

// common returns the narrowest type that takes the values of both.
func common(a, b Type) (Type, bool) {
	for t := Int8; t <= Time; t++ {
		if t.holds(a) && t.holds(b) {
			return t, true
		}
	}
	return Foreign, false
}
