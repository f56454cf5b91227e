package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
)

// What both servers take for users' columns, beside ours.
const (
	mostColumns      = 1000   // InnoDB takes 1,017
	mostRowBytes     = 7700   // InnoDB takes 8,126
	mostNameBytes    = 60_000 // MariaDB takes 64 KiB of column definitions
	definitionLength = 22     // what a definition takes there beside its name
)

// ErrTooWide means that a table has no room to widen its columns.
var ErrTooWide = errors.New("its rows would become too large")

// Column is a column of a topic's table.
type Column struct {
	Name string
	Type Type
}

// Field is a leaf of a layout in need of a column.
type Field struct {
	Column        // the name and type that suit it best
	spare  string // its name when that one is unusable or taken
	key    bool
}

// Place says where a field is stored.
type Place struct {
	Column
	Overflow bool // the table has no room for the column, so the value goes into Extra under its name
}

// Plan says how a table takes a layout.
type Plan struct {
	Places []Place // one for each field
	add    []Column
	widen  []Column
	exact  []string // columns that may widen only if no stored value is beyond LargestExact
	after  string   // the last of the users' columns
	keys   []string // the columns of key fields
}

// Fields lists what a layout needs. A nil layout needs columns for the undecoded payload and for where it is from.
func Fields(layout *cdr.Layout) []Field {
	if layout == nil {
		return []Field{
			{Column: Column{"_type", Text}, spare: "_type"},
			{Column: Column{"_stream", Text}, spare: "_stream"},
			{Column: Column{"_payload", Blob}, spare: "_payload"},
		}
	}
	fields := make([]Field, len(layout.Leaves))
	seen := map[string]int{}
	for i, leaf := range layout.Leaves {
		path := fmt.Sprintf("%q", leaf.Path)
		seen[path]++
		fields[i] = Field{Column{leaf.Name(), TypeOf(leaf)}, hashed(leaf.Name(), fmt.Sprint(path, seen[path])), leaf.Key}
	}
	return fields
}

// Fit plans how a table with the given columns, none for a new one, takes the fields without changing a
// stored value. Its error says why it cannot.
func Fit(columns []Column, fields []Field) (*Plan, error) {
	users := slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return isSystem(c.Name) })
	if len(columns) > 0 && len(columns)-len(users) != len(systemColumns) {
		return nil, errors.New("it lacks one of the columns " + strings.Join(systemNames(), ", "))
	}
	plan := &Plan{Places: make([]Place, len(fields))}
	matches := match(users, fields)
	for i, index := range matches {
		if index < 0 {
			continue
		}
		if err := plan.widenFor(&users[index], fields[i].Type); err != nil {
			return nil, err
		}
		plan.Places[i].Column = users[index]
	}
	var used usage
	taken := map[string]bool{}
	for _, column := range users {
		used = used.with(column)
		taken[fold(column.Name)] = true
		plan.after = column.Name
	}
	if len(plan.widen) > 0 && !used.fits() {
		return nil, ErrTooWide
	}
	for i, index := range matches {
		if index >= 0 {
			continue
		}
		column := Column{fields[i].freeName(taken), fields[i].Type}
		taken[fold(column.Name)] = true
		plan.Places[i] = Place{Column: column, Overflow: !used.with(column).fits()}
		if !plan.Places[i].Overflow {
			used = used.with(column)
			plan.add = append(plan.add, column)
		}
	}
	for i, field := range fields {
		if field.key {
			plan.keys = append(plan.keys, plan.Places[i].Name)
		}
	}
	return plan, nil
}

// Changes reports whether the table has to be altered.
func (p *Plan) Changes() bool { return len(p.add)+len(p.widen) > 0 }

func (p *Plan) widenFor(column *Column, values Type) error {
	wide, ok := common(column.Type, values)
	if !ok {
		return fmt.Errorf("its column %s is %s, not %s", Quote(column.Name), column.Type, values)
	}
	if wide == column.Type {
		return nil
	}
	if wide == Double && column.Type.mayExceedDouble() {
		p.exact = append(p.exact, column.Name)
	}
	column.Type = wide
	p.widen = append(p.widen, *column)
	return nil
}

// match gives each field the index of its column, or -1. Surer matches go first, so that twins keep their
// columns whatever their order and whichever of them is present.
func match(columns []Column, fields []Field) []int {
	matches := slices.Repeat([]int{-1}, len(fields))
	free := map[string]int{}
	for i, column := range columns {
		free[fold(column.Name)] = i
	}
	pass := func(nameOf func(Field) string, same func(a, b string) bool) {
		for i, field := range fields {
			name := nameOf(field)
			if index, ok := free[fold(name)]; ok && matches[i] < 0 && same(columns[index].Name, name) {
				matches[i] = index
				delete(free, fold(name))
			}
		}
	}
	pass(func(f Field) string { return f.spare }, strings.EqualFold)
	pass(func(f Field) string { return f.Name }, func(a, b string) bool { return a == b })
	pass(func(f Field) string { return f.Name }, strings.EqualFold)
	return matches
}

func (f Field) freeName(taken map[string]bool) string {
	if isColumnName(f.Name) && !taken[fold(f.Name)] {
		return f.Name
	}
	name := f.spare
	for taken[fold(name)] {
		name = hashed(f.Name, name)
	}
	return name
}

// usage is how much of each of the servers' limits some columns take.
type usage struct{ columns, rowBytes, nameBytes int }

func (u usage) with(c Column) usage {
	return usage{u.columns + 1, u.rowBytes + typeInfo[c.Type].size, u.nameBytes + len(c.Name) + definitionLength}
}

func (u usage) fits() bool {
	return u.columns <= mostColumns && u.rowBytes <= mostRowBytes && u.nameBytes <= mostNameBytes
}
