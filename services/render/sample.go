package render

import (
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// LeafColumn describes the column that shows a field of live samples.
func LeafColumn(l cdr.Leaf) Column {
	column := Column{Name: l.Name(), Class: Number}
	switch kind := l.Type.Kind; {
	case l.Blob():
		column.Class = Binary
	case l.Type.Elem != nil:
		column.Class = JSON
	case kind == types.Bool:
		column.Class = Boolean
	case kind.Textual() || kind == types.Enum || kind == types.Time:
		column.Class = Text
	}
	return column
}

// AppendValue appends the cell for a field's value. A null value appends nothing, and its cell must be nil;
// for any other value the result is not nil, even when it is empty.
func AppendValue(dst []byte, l cdr.Leaf, v cdr.Value) []byte {
	if dst == nil && !v.Null {
		dst = []byte{}
	}
	return cdr.AppendText(dst, l.Type, v)
}
