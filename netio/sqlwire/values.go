package sqlwire

import (
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"
)

// TimeLayout is how the database writes a time. It is always UTC.
const TimeLayout = "2006-01-02 15:04:05.999999"

// Parameter is the value for one "?" of a query: its kind, and the value as text or, for bytes, itself.
type Parameter struct {
	Kind  string // null, int, uint, float, text or bytes
	Value []byte
}

// NewParameter converts any value that database/sql would take.
func NewParameter(arg any) (Parameter, error) {
	if n, ok := arg.(uint64); ok { // database/sql refuses those over 2^63
		return Parameter{"uint", strconv.AppendUint(nil, n, 10)}, nil
	}
	value, err := driver.DefaultParameterConverter.ConvertValue(arg)
	switch v := value.(type) {
	case int64:
		return Parameter{"int", strconv.AppendInt(nil, v, 10)}, nil
	case float64:
		return Parameter{"float", strconv.AppendFloat(nil, v, 'g', -1, 64)}, nil
	case bool:
		if v {
			return NewParameter(1)
		}
		return NewParameter(0)
	case string:
		return Parameter{"text", []byte(v)}, nil
	case []byte:
		return Parameter{"bytes", v}, nil
	case time.Time:
		return Parameter{"text", v.UTC().AppendFormat(nil, TimeLayout)}, nil
	}
	return Parameter{Kind: "null"}, err
}

// Argument returns the value for the database's driver.
func (p Parameter) Argument() (any, error) {
	switch p.Kind {
	case "null":
		return nil, nil
	case "int":
		return strconv.ParseInt(string(p.Value), 10, 64)
	case "uint":
		return strconv.ParseUint(string(p.Value), 10, 64)
	case "float":
		return strconv.ParseFloat(string(p.Value), 64)
	case "text":
		return string(p.Value), nil
	case "bytes":
		return append([]byte{}, p.Value...), nil
	}
	return nil, fmt.Errorf("the kind %.20q is none of null, int, uint, float, text and bytes", p.Kind)
}

// AppendCell adds a cell to Reply.Rows: a varint that is 0 for NULL and otherwise the length plus one, then
// the database's text for the value.
func AppendCell(rows, cell []byte) []byte {
	if cell == nil {
		return append(rows, 0)
	}
	return append(binary.AppendUvarint(rows, uint64(len(cell))+1), cell...)
}

// NextRow fills cells from the start of rows, and returns the rest. It reports false if rows ends within the row.
func NextRow(rows []byte, cells [][]byte) (rest []byte, whole bool) {
	for i := range cells {
		length, n := binary.Uvarint(rows)
		if n <= 0 || length > uint64(len(rows)-n)+1 {
			return nil, false
		}
		if rows, cells[i] = rows[n:], nil; length > 0 {
			cells[i], rows = rows[:length-1:length-1], rows[length-1:]
		}
	}
	return rows, true
}
