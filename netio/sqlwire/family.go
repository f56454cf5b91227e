package sqlwire

import "strings"

// Family groups the database's column types by how their text is read.
type Family int

// The families.
const (
	Text Family = iota
	Integer
	Float
	Decimal
	Time
	JSON
	Binary
)

// FamilyOf returns the family of a Column's Type.
func FamilyOf(columnType string) Family {
	switch strings.TrimPrefix(columnType, "UNSIGNED ") {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT":
		return Integer
	case "FLOAT", "DOUBLE":
		return Float
	case "DECIMAL":
		return Decimal
	case "DATE", "DATETIME", "TIMESTAMP":
		return Time
	case "JSON":
		return JSON
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "BIT", "GEOMETRY":
		return Binary
	}
	return Text
}
