package compare

import (
	"encoding/json"
	"io"
	"strconv"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

// record is a measurement as a line of CSV or JSON, with the one that its ratios refer to, if any.
type record struct {
	run *result.Run
	*result.Measurement
	other *result.Measurement
}

// field is a column of records. A nil value is one that does not apply or is not known.
type field struct {
	render.Column
	value func(record) []byte
}

var measurementFields = []field{
	textField("name", func(r record) string { return r.Name }),
	textField("peer", func(r record) string { return r.Peer }),
	textField("kind", func(r record) string { return string(r.Kind) }),
	{number("count"), func(r record) []byte { return integer(r.Count) }},
	{number("lost"), func(r record) []byte { return integer(r.Lost) }},
	{number("missed"), func(r record) []byte { return integer(r.Missed) }},
	{number(rate.key), func(r record) []byte { return decimal(rate.recorded(r.Measurement)) }},
	timeField(p50, p50.recorded), timeField(p90, p90.of), timeField(p99, p99.recorded),
	timeField(p999, p999.recorded), timeField(p9999, p9999.of), timeField(maximum, maximum.recorded),
	{number("overflows"), func(r record) []byte {
		if r.Latency == nil {
			return nil
		}
		return integer(r.Overflows)
	}},
	{number("clock_error_ns"), func(r record) []byte { return integer(int64(r.ClockError)) }},
	{render.Column{Name: "cpu_percent", Class: render.JSON}, func(r record) []byte {
		if encoded, err := json.Marshal(r.CPU); err == nil && len(r.CPU) > 0 {
			return encoded
		}
		return nil
	}},
	textField("note", func(r record) string { return r.Note }),
}

func textField(name string, value func(record) string) field {
	return field{text(name), func(r record) []byte { return append([]byte{}, value(r)...) }}
}

func timeField(f figure, read func(*result.Measurement) reading) field {
	return field{number(f.key + "_ns"), func(r record) []byte { return decimal(read(r.Measurement)) }}
}

// ratioFields has a column for each figure, whose name says what is divided by what.
func ratioFields(suffix string, ratio func(figure, record) reading) []field {
	return each(figures, func(f figure) field {
		return field{number(f.key + suffix), func(r record) []byte { return decimal(ratio(f, r)) }}
	})
}

func integer(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

func decimal(r reading) []byte {
	if r.unknown != "" {
		return nil
	}
	return strconv.AppendFloat(nil, r.value, 'f', -1, 64)
}

func printRecords(w io.Writer, format render.Format, fields []field, records []record) error {
	out := render.New(w, format, each(fields, func(f field) render.Column { return f.Column }))
	for _, r := range records {
		if err := out.Row(each(fields, func(f field) []byte { return f.value(r) })); err != nil {
			return err
		}
	}
	return out.Close()
}
