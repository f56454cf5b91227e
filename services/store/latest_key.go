package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// Key is the cells of a sample's key columns, each after its length. Equal keys are equal strings.
type Key string

type keyField struct {
	field
	kind types.Kind
}

func keyOf(layout *cdr.Layout, e *encoder) (key []keyField) {
	for i, leaf := range layout.Leaves {
		if leaf.Key {
			key = append(key, keyField{e.fields[i], leaf.Type.Kind})
		}
	}
	return key
}

func isWhole(t schema.Type) bool { return t >= schema.Int8 && t <= schema.Whole }

// isIn reports whether a column, perhaps of another of the topic's tables, holds this part of the key.
func (k keyField) isIn(c schema.Column) bool {
	return c.Name == k.place.Name && (c.Type == k.place.Type || isWhole(c.Type) && isWhole(k.place.Type))
}

func (f *Finder) keyNames() string {
	var names []string
	for _, k := range f.key {
		names = append(names, k.place.Name)
	}
	return strings.Join(names, ", ")
}

func (f *field) appendKeyCell(dst []byte, v *cdr.Value) []byte {
	start := len(dst)
	dst = f.appendSelected(append(dst, 0, 0, 0, 0), v)
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// AppendKey appends a sample's Key, and reports whether it has one.
func (f *Finder) AppendKey(dst []byte, stream uint64, s *Sample) ([]byte, bool) {
	form := f.forms[stream]
	if form == nil || form.table == nil {
		return dst, false
	}
	values, err := form.encoder.decoder.Decode(s.Payload)
	if err != nil {
		return dst, false
	}
	for _, leaf := range form.keyLeaves {
		field := &form.encoder.fields[leaf]
		if !field.stores(&values[leaf]) {
			return dst, false
		}
		dst = field.appendKeyCell(dst, &values[leaf])
	}
	return dst, true
}

// ParseKey reads the values of the key's fields, in their order.
func (f *Finder) ParseKey(texts []string) (Key, error) {
	switch {
	case len(f.key) == 0 && len(texts) > 0:
		return "", fmt.Errorf("topic %q has no key: give no values", f.topic)
	case len(texts) != len(f.key):
		return "", fmt.Errorf("the key of topic %q is (%s): give one value for each field, not %d", f.topic, f.keyNames(), len(texts))
	case len(f.tables) == 0:
		return "", fmt.Errorf("the key of topic %q is (%s), and its table has no room for those columns", f.topic, f.keyNames())
	}
	var key []byte
	for i, text := range texts {
		k := &f.key[i]
		value, wanted, ok := k.parse(text)
		if !ok || !k.fits(&value) {
			return "", fmt.Errorf("the key of topic %q is (%s), and %s must be %s, not %.60q", f.topic, f.keyNames(), k.place.Name, wanted, text)
		}
		key = k.appendKeyCell(key, &value)
	}
	return Key(key), nil
}

// parse also says what form it wants.
func (k *keyField) parse(text string) (v cdr.Value, wanted string, ok bool) {
	var err error
	switch bits := 8 * k.kind.Size(); {
	case k.kind == types.Bool:
		on, err := strconv.ParseBool(text)
		if on {
			v.Int = 1
		}
		return v, "true or false", err == nil
	case k.form == formEnum:
		for number, label := range k.labels {
			if label == text {
				return cdr.Value{Int: number}, "", true
			}
		}
		v.Int, err = strconv.ParseInt(text, 10, 32)
		return v, "one of its labels or a whole number", err == nil
	case k.form == formSigned:
		v.Int, err = strconv.ParseInt(text, 10, bits)
		return v, "a whole number that fits an int" + strconv.Itoa(bits), err == nil
	case k.form == formUnsigned:
		v.Uint, err = strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, bits)
		return v, "a whole number that fits a uint" + strconv.Itoa(bits), err == nil
	case k.form == formFloat32 || k.form == formFloat64:
		v.Float, err = strconv.ParseFloat(text, bits)
		return v, "a finite number", err == nil && isFinite(v.Float)
	case k.form == formTime:
		t, err := time.Parse(time.RFC3339, text)
		if err != nil {
			t, err = time.Parse(time.DateTime, text)
		}
		ns, rangeErr := cdr.Nanoseconds(t)
		return cdr.Value{Int: ns}, "a time such as 2030-01-31T12:00:00Z", cmp.Or(err, rangeErr) == nil
	case k.form == formJSON:
		var compact bytes.Buffer
		err = json.Compact(&compact, []byte(text))
		return cdr.Value{Bytes: compact.Bytes()}, "a JSON array", err == nil && compact.Bytes()[0] == '['
	}
	return cdr.Value{Bytes: []byte(text)}, "UTF-8 text", true
}

// condition is the SQL that selects a key's rows.
func (f *Finder) condition(key Key) string {
	tests := []string{"TRUE"}
	for _, k := range f.key {
		end := 4 + binary.LittleEndian.Uint32([]byte(key[:4]))
		column, cell := schema.Quote(k.place.Name), string(key[4:end])
		switch key = key[end:]; {
		case isWhole(k.place.Type):
			tests = append(tests, column+" = "+cell)
		case k.place.Type == schema.Blob:
			tests = append(tests, fmt.Sprintf("%s = x'%x'", column, cell))
		case k.place.Type == schema.Text || k.place.Type == schema.JSON: // = passes over spaces at the end
			tests = append(tests, fmt.Sprintf("%s = %s AND length(%[1]s) = %[3]d", column, literal(cell), len(cell)))
		default:
			tests = append(tests, column+" = "+literal(cell))
		}
	}
	return strings.Join(tests, " AND ")
}
