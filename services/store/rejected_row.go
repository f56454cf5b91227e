package store

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
	"github.com/sqlbusrt/sqlbusrt/services/store/tsv"
)

const (
	identityColumns = "_time, _time_ns, _rx_ns, _writer, _seq"
	// ownCells end every row: those of identityColumns, and _extra.
	ownCells = 6
)

var rejectedTarget = target{"sqlbus_rejected", "topic, table_name, code, error, data, " + identityColumns}

// reject keeps a refused row for sqlbus_rejected.
func (b *Batch) reject(t *Table, s *Sample, row []byte, why *Error) {
	start := len(b.rejected)
	kept := tsv.Text(tsv.Text(b.rejected, readable(t.topic)), t.Name)
	kept = tsv.Text(tsv.Int(kept, int64(why.Code)), readable(why.Message))
	kept = tsv.EndRow(appendIdentity(tsv.Text(kept, rowData(t.places, row)), &t.encoder.clock, s))
	if !b.canSend(rejectedTarget, kept[start:]) {
		b.lose(t.topic, s, causeTooLarge)
		return
	}
	b.rejected = kept
	b.skip(s)
}

// cellsOf takes a tsv row apart. NULL becomes nil.
func cellsOf(row []byte) [][]byte {
	cells := bytes.Split(row[:len(row)-1], []byte{'\t'})
	for i, cell := range cells {
		if string(cell) == `\N` {
			cells[i] = nil
		} else if bytes.IndexByte(cell, '\\') >= 0 {
			cells[i] = []byte(unescaper.Replace(string(cell)))
		}
	}
	return cells
}

var unescaper = strings.NewReplacer(`\t`, "\t", `\n`, "\n", `\\`, `\`, `\'`, `'`)

// rowData writes a row as the JSON object of the column data.
func rowData(places []schema.Place, row []byte) []byte {
	cells, data := cellsOf(row), []byte{'{'}
	add := func(column schema.Column, cell []byte) {
		if len(data) > 1 {
			data = append(data, ',')
		}
		switch data = append(cdr.AppendJSONString(data, column.Name), ':'); {
		case cell == nil:
			data = append(data, "null"...)
		case column.Type == schema.Blob:
			data = appendJSONBytes(data, cell)
		case column.Type <= schema.Double:
			data = append(data, cell...)
		default:
			data = cdr.AppendJSONString(data, cell)
		}
	}
	for _, place := range places {
		if !place.Overflow {
			add(place.Column, cells[0])
			cells = cells[1:]
		}
	}
	if extra := cells[ownCells-1]; extra != nil {
		add(schema.Column{Name: schema.Extra, Type: schema.JSON}, extra)
	}
	return append(data, '}')
}

// restoreRow is the reverse of rowData, given the cells of identityColumns. It returns the row's columns as SQL.
func restoreRow(data, identity []byte) (columns string, row []byte, err error) {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil || values == nil {
		return "", nil, errors.New("its data is not a JSON object")
	}
	extra := values[schema.Extra]
	delete(values, schema.Extra)
	var names []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if row, err = restoreCell(row, values[name]); err != nil {
			return "", nil, fmt.Errorf("%q in its data: %w", name, err)
		}
		names = append(names, schema.Quote(name))
	}
	if row, err = restoreCell(append(row, identity...), extra); err != nil {
		return "", nil, fmt.Errorf("%q in its data: %w", schema.Extra, err)
	}
	return strings.Join(append(names, identityColumns, schema.Extra), ", "), tsv.EndRow(row), nil
}

func restoreCell(dst []byte, value json.RawMessage) ([]byte, error) {
	switch {
	case value == nil || string(value) == "null":
		return tsv.Null(dst), nil
	case value[0] == '"':
		var text string
		err := json.Unmarshal(value, &text)
		return tsv.Text(dst, text), err
	case value[0] == '{':
		var blob struct{ Hex *string }
		if json.Unmarshal(value, &blob) != nil || blob.Hex == nil {
			return nil, errors.New(`an object must be {"hex": "…"}`)
		}
		content, err := hex.DecodeString(*blob.Hex)
		return tsv.Text(dst, content), err
	}
	return tsv.Text(dst, []byte(value)), nil
}
