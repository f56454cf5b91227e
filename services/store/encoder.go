package store

import (
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
	"github.com/sqlbusrt/sqlbusrt/services/store/tsv"
)

// Sample is one recorded sample.
type Sample struct {
	Writer            [16]byte
	Seq, TimeNs, RxNs int64
	SentNs            int64  // the writer's own time, where TimeNs was read from the payload; or else 0
	Payload           []byte // CDR with its encapsulation header
}

// encoder turns samples into rows in the order of Plan.ColumnList, without allocating once it is warm.
type encoder struct {
	decoder *cdr.Decoder // nil for a raw table
	fields  []field
	clock   tsv.Clock
	extra   []byte
}

func newEncoder(layout *cdr.Layout, plan *schema.Plan) *encoder {
	if layout == nil {
		return &encoder{}
	}
	e := &encoder{decoder: layout.NewDecoder()}
	for i, leaf := range layout.Leaves {
		e.fields = append(e.fields, newField(leaf, plan.Places[i]))
	}
	return e
}

// appendRow leaves dst as it was if the payload cannot be decoded.
func (e *encoder) appendRow(dst []byte, s *Sample) ([]byte, error) {
	e.extra = e.extra[:0]
	if e.decoder == nil {
		dst = tsv.Text(dst, s.Payload)
	} else {
		values, err := e.decoder.Decode(s.Payload)
		if err != nil {
			return dst, err
		}
		for i := range e.fields {
			dst = e.appendField(dst, &e.fields[i], &values[i])
		}
		if e.decoder.Partial() {
			e.extra = appendJSONBytes(append(e.extra, `,"_payload":`...), s.Payload)
		}
	}
	dst = appendIdentity(dst, &e.clock, s)
	if len(e.extra) == 0 {
		return tsv.EndRow(tsv.Null(dst)), nil
	}
	e.extra[0] = '{'
	e.extra = append(e.extra, '}')
	return tsv.EndRow(tsv.Text(dst, e.extra)), nil
}

func (e *encoder) appendField(dst []byte, f *field, v *cdr.Value) []byte {
	if !v.Null {
		if !f.place.Overflow && f.fits(v) {
			return f.appendCell(dst, v)
		}
		e.extra = append(cdr.AppendJSONString(append(e.extra, ','), f.place.Name), ':')
		e.extra = f.appendJSON(e.extra, v)
	}
	if f.place.Overflow {
		return dst
	}
	return tsv.Null(dst)
}

// appendIdentity appends the cells of _time, _time_ns, _rx_ns, _writer and _seq.
func appendIdentity(dst []byte, clock *tsv.Clock, s *Sample) []byte {
	dst = tsv.Int(clock.Time(dst, s.TimeNs), s.TimeNs)
	dst = tsv.Int(dst, s.RxNs)
	return tsv.Int(tsv.Hex(dst, s.Writer[:]), s.Seq)
}
