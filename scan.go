package sqlbusrt

import (
	"bytes"
	"database/sql"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

func scan(column Column, cell []byte, into any) error {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("cannot scan into %T: it is not a pointer", into)
	}
	switch p := into.(type) {
	case *[]byte:
		*p = bytes.Clone(cell)
		return nil
	case *any:
		*p = natural(column, cell)
		return nil
	case sql.Scanner:
		return p.Scan(natural(column, cell))
	}
	switch v := target.Elem(); {
	case v.Kind() == reflect.Pointer && cell == nil:
		v.SetZero()
		return nil
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return scan(column, cell, v.Interface())
	case cell == nil:
		return fmt.Errorf("cannot scan NULL into %T: use *%[1]T or sql.Null", into)
	default:
		return parseInto(v, string(cell))
	}
}

func parseInto(v reflect.Value, text string) error {
	var parsed any
	var err error
	switch {
	case v.CanInt():
		parsed, err = strconv.ParseInt(text, 10, v.Type().Bits())
	case v.CanUint():
		parsed, err = strconv.ParseUint(text, 10, v.Type().Bits())
	case v.CanFloat():
		parsed, err = strconv.ParseFloat(text, v.Type().Bits())
	case v.Kind() == reflect.Bool:
		parsed, err = strconv.ParseBool(text)
	case v.Kind() == reflect.String:
		parsed = text
	case v.Type() == reflect.TypeFor[time.Time]():
		parsed, err = parseTime(text)
	default:
		err = fmt.Errorf("cannot scan into *%s", v.Type())
	}
	if err == nil {
		v.Set(reflect.ValueOf(parsed).Convert(v.Type()))
	}
	return err
}

func parseTime(text string) (time.Time, error) {
	if len(text) == len(time.DateOnly) {
		return time.Parse(time.DateOnly, text)
	}
	return time.Parse(sqlwire.TimeLayout, text)
}

// natural returns the Go value that suits the column. What does not parse, such as a zero date, stays text.
func natural(column Column, cell []byte) any {
	if cell == nil {
		return nil
	}
	var value any
	var err error
	text := string(cell)
	switch sqlwire.FamilyOf(column.Type) {
	case sqlwire.Integer:
		if value, err = strconv.ParseInt(text, 10, 64); err != nil {
			value, err = strconv.ParseUint(text, 10, 64)
		}
	case sqlwire.Float:
		value, err = strconv.ParseFloat(text, 64)
	case sqlwire.Time:
		value, err = parseTime(text)
	case sqlwire.Binary:
		value = bytes.Clone(cell)
	default:
		value = text
	}
	if err != nil {
		return text
	}
	return value
}
