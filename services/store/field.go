package store

import (
	"encoding/hex"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
	"github.com/sqlbusrt/sqlbusrt/services/store/tsv"
)

// form says which member of a cdr.Value holds a field and how it is written.
type form uint8

const (
	formSigned form = iota
	formUnsigned
	formFloat32
	formFloat64
	formEnum
	formTime
	formText
	formJSON
	formBlob
)

var formOfType = map[schema.Type]form{
	schema.Uint8: formUnsigned, schema.Uint16: formUnsigned, schema.Uint32: formUnsigned, schema.Uint64: formUnsigned,
	schema.Double: formFloat64, schema.Time: formTime, schema.Text: formText, schema.JSON: formJSON, schema.Blob: formBlob,
}

// field writes the values of one leaf.
type field struct {
	form   form
	place  schema.Place
	labels map[int64]string
	clock  tsv.Clock
}

func newField(leaf cdr.Leaf, place schema.Place) field {
	f := field{form: formOfType[schema.TypeOf(leaf)], place: place}
	if leaf.Type.Kind == types.Float32 {
		f.form = formFloat32
	}
	if leaf.Type.Kind == types.Enum {
		f.form, f.labels = formEnum, map[int64]string{}
		for _, label := range leaf.Type.Labels {
			if utf8.ValidString(label.Name) {
				f.labels[int64(label.Value)] = label.Name
			}
		}
	}
	return f
}

// fits reports whether the field's column would hold v unchanged.
func (f *field) fits(v *cdr.Value) bool {
	switch {
	case f.form == formText || f.form == formJSON:
		return utf8.Valid(v.Bytes)
	case f.place.Type != schema.Double:
		return true
	case f.form == formSigned:
		return -schema.LargestExact <= v.Int && v.Int <= schema.LargestExact
	case f.form == formUnsigned:
		return v.Uint <= schema.LargestExact
	}
	return isFinite(v.Float)
}

func (f *field) appendCell(dst []byte, v *cdr.Value) []byte {
	switch f.form {
	case formText, formJSON, formBlob:
		return tsv.Text(dst, v.Bytes)
	case formTime:
		return f.clock.Time(dst, v.Int)
	default:
		if label, ok := f.labels[v.Int]; ok {
			return tsv.Text(dst, label)
		}
		return append(f.appendNumber(dst, v), '\t')
	}
}

// appendJSON writes v for the column _extra.
func (f *field) appendJSON(dst []byte, v *cdr.Value) []byte {
	switch {
	case f.form == formBlob, f.form >= formText && !utf8.Valid(v.Bytes):
		return appendJSONBytes(dst, v.Bytes)
	case f.form == formJSON:
		return append(dst, v.Bytes...)
	case f.form == formText:
		return cdr.AppendJSONString(dst, v.Bytes)
	case f.form == formTime:
		return append(f.clock.Format(append(dst, '"'), v.Int), '"')
	case (f.form == formFloat32 || f.form == formFloat64) && !isFinite(v.Float):
		return append(f.appendNumber(append(dst, '"'), v), '"')
	}
	if label, ok := f.labels[v.Int]; ok {
		return cdr.AppendJSONString(dst, label)
	}
	return f.appendNumber(dst, v)
}

func appendJSONBytes(dst, content []byte) []byte {
	return append(hex.AppendEncode(append(dst, `{"hex":"`...), content), `"}`...)
}

func (f *field) appendNumber(dst []byte, v *cdr.Value) []byte {
	// A float32 is stored as its shortest decimal, so that 0.1 reads and compares as 0.1. For this one
	// alone, that decimal's nearest double rounds to the neighbouring float32.
	const roundsTwice = float64(float32(7.038531e-26))
	switch {
	case f.form == formUnsigned:
		return strconv.AppendUint(dst, v.Uint, 10)
	case f.form == formFloat32 && math.Abs(v.Float) != roundsTwice:
		return appendFloat(dst, v.Float, anyDecimals, 32)
	case f.form == formFloat32 || f.form == formFloat64:
		return appendFloat(dst, v.Float, anyDecimals, 64)
	}
	return strconv.AppendInt(dst, v.Int, 10)
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
