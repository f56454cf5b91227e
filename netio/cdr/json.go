package cdr

import (
	"errors"
	"math"
	"strconv"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Field names repeat in every element, so a small payload could otherwise become a huge text.
const (
	jsonAllowance = 4 << 20
	jsonPerByte   = 64
)

var errJSONSize = errors.New("the collection is too large as JSON")

// jsonValue appends the value that comes next to r.json.
func (r *rowReader) jsonValue(t *types.Type) {
	if t.Kind != types.Struct && t.Elem == nil {
		var v Value
		r.scalar(t, &v)
		r.json = appendJSONScalar(r.json, t, v)
		return
	}
	outer := r.enter(hasLengthPrefix(t))
	if t.Kind == types.Struct {
		r.jsonObject(t, outer != region{})
	} else {
		r.jsonArray(t)
	}
	r.leave(outer)
}

func (r *rowReader) jsonArray(t *types.Type) {
	r.json = append(r.json, '[')
	for i, count := 0, r.length(t); i < count && r.err == nil; i++ {
		if i > 0 {
			r.json = append(r.json, ',')
		}
		if t.Kind == types.Array && t.Elem.Kind == types.Array {
			r.jsonArray(t.Elem)
		} else {
			r.jsonValue(t.Elem)
		}
		if len(r.json)/jsonPerByte > jsonAllowance/jsonPerByte+len(r.data) {
			r.fail(errJSONSize)
		}
	}
	r.json = append(r.json, ']')
}

func (r *rowReader) jsonObject(t *types.Type, mayStopEarly bool) {
	r.json = append(r.json, '{')
	for i, f := range t.Fields {
		if i > 0 {
			r.json = append(r.json, ',')
		}
		r.json = append(AppendJSONString(r.json, f.Name), ':')
		var outer region
		present := !mayStopEarly || !r.exhausted()
		if present && f.Optional {
			outer, present = r.enterOptional()
		}
		if present {
			r.jsonValue(f.Type)
		} else {
			r.json = append(r.json, "null"...)
		}
		r.leave(outer)
	}
	r.json = append(r.json, '}')
}

func appendJSONScalar(dst []byte, t *types.Type, v Value) []byte {
	switch {
	case v.Null:
		return append(dst, "null"...)
	case t.Kind == types.String || t.Kind == types.Char:
		return AppendJSONString(dst, v.Bytes)
	case t.Kind == types.Enum:
		if name, ok := labelOf(t, v.Int); ok {
			return AppendJSONString(dst, name)
		}
		return strconv.AppendInt(dst, v.Int, 10)
	case t.Kind == types.Time || math.IsNaN(v.Float) || math.IsInf(v.Float, 0):
		return append(AppendText(append(dst, '"'), t, v), '"')
	default:
		return AppendText(dst, t, v)
	}
}
