package samplefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// pathJoint separates the keys of nested objects, so that {"a":{"b":1}} and {"a.b":1} stay two columns.
const pathJoint = "\x00"

var errNotJSON = errors.New("it is not one whole JSON object; write one object a line, as `jq -c` does (`jq -c '.[]'` for an array)")

// jsonRecords reads an object a line. It walks the object itself, to keep the order of keys and the text of
// numbers and to accept the NaN that Python writes; escapes and arrays go to encoding/json.
type jsonRecords struct {
	lines *lines
	table *table
	rest  string // of the current line
	path  []byte
	cells []cell
	named []bool // which cells the line has given
}

func (r *jsonRecords) next() ([]cell, int, error) {
	line, err := r.lines.nextUncommented()
	if err != nil {
		return nil, 0, err
	}
	r.rest, r.path = string(line), r.path[:0]
	r.cells = append(r.cells[:0], make([]cell, len(r.table.columns))...)
	r.named = append(r.named[:0], make([]bool, len(r.cells))...)
	if err = r.object(1); err == nil && strings.TrimSpace(r.rest) != "" {
		err = errNotJSON
	}
	if err != nil {
		return nil, 0, errorOn(r.lines.number, "%s: %v", shown(string(line)), err)
	}
	if !slices.Contains(r.named, true) {
		return nil, 0, errorOn(r.lines.number, "%s has no values; remove the line", shown(string(line)))
	}
	return r.cells, r.lines.number, nil
}

// peek passes over spaces, and gives the next byte or 0.
func (r *jsonRecords) peek() byte {
	for ; r.rest != ""; r.rest = r.rest[1:] {
		if b := r.rest[0]; b != ' ' && b != '\t' {
			return b
		}
	}
	return 0
}

func (r *jsonRecords) accept(b byte) bool {
	found := r.peek() == b
	if found {
		r.rest = r.rest[1:]
	}
	return found
}

func (r *jsonRecords) object(depth int) error {
	if depth > types.MaxDepth {
		return fmt.Errorf("objects are nested more than %d deep", types.MaxDepth)
	}
	if !r.accept('{') {
		return errNotJSON
	}
	prefix := len(r.path)
	for first := true; !r.accept('}'); first = false {
		if !first && !r.accept(',') {
			return errNotJSON
		}
		key, err := r.quoted()
		if err != nil || !r.accept(':') {
			return errNotJSON
		}
		if r.path = append(r.path[:prefix], key...); r.peek() == '{' {
			r.path = append(r.path, pathJoint...)
			err = r.object(depth + 1)
		} else {
			err = r.member()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *jsonRecords) member() error {
	value, err := r.value()
	if err != nil {
		return err
	}
	i, err := r.table.columnAt(r.path, func() (header, name string) {
		header = strings.ReplaceAll(string(r.path), pathJoint, ".")
		return header, fullName(header)
	})
	if err != nil {
		return err
	}
	if i == len(r.cells) {
		r.cells, r.named = append(r.cells, cell{}), append(r.named, false)
	}
	if r.named[i] {
		return fmt.Errorf("it has %s twice; remove one", shown(r.table.columns[i].header))
	}
	r.cells[i], r.named[i] = value, true
	return nil
}

func (r *jsonRecords) value() (cell, error) {
	switch r.peek() {
	case '"':
		text, err := r.quoted()
		return cell{text: text, present: true, quoted: true}, err
	case '[':
		var raw json.RawMessage
		var compact bytes.Buffer
		if json.NewDecoder(strings.NewReader(r.rest)).Decode(&raw) != nil || json.Compact(&compact, raw) != nil {
			return cell{}, errNotJSON
		}
		r.rest = r.rest[len(raw):]
		return cell{text: compact.String(), present: true, quoted: true}, nil
	}
	end := 0
	for end < len(r.rest) && r.rest[end] != ',' && r.rest[end] != '}' && r.rest[end] > ' ' {
		end++
	}
	word := r.rest[:end]
	if r.rest = r.rest[end:]; word == "null" {
		return cell{}, nil
	}
	if _, shape := plainNumber(word, '.'); shape == notNumber && word != "true" && word != "false" {
		return cell{}, errNotJSON
	}
	return cell{text: word, present: true}, nil
}

func (r *jsonRecords) quoted() (string, error) {
	if r.peek() != '"' {
		return "", errNotJSON
	}
	escaped := false
	for i := 1; i < len(r.rest); i++ {
		switch r.rest[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			literal := r.rest[:i+1]
			if r.rest = r.rest[i+1:]; !escaped {
				return literal[1:i], nil
			}
			var text string
			if json.Unmarshal([]byte(literal), &text) != nil {
				return "", errNotJSON
			}
			return text, nil
		}
	}
	return "", errNotJSON
}
