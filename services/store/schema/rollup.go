package schema

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A summary's column has the comment "role:field", so that its name is free to avoid a clash.
const (
	roleKey   = "key"
	roleMin   = "min"
	roleMax   = "max"
	roleAvg   = "avg"
	roleCount = "count"
	// These two cover the rows that retention has deleted from the source. A bucket is always those and the
	// rows that are still there, so computing it again loses nothing.
	roleGoneCount = "gone_count"
	roleGoneSum   = "gone_sum"

	// summaryMark starts the comment of _key, which tells a summary from any other table.
	summaryMark = "summary of:"

	// numberText matches no number that is too large for a DOUBLE.
	numberText = `^[-+]?([0-9]{1,40}([.][0-9]*)?|[.][0-9]+)([eE][-+]?1?[0-9]{1,2})?$`
)

// Summary is the plan of a table that sums up another by buckets of time and by key.
type Summary struct {
	Omitted []string // fields for which the table has no room

	source, table string
	seconds       int64
	stacked       bool // the source is a summary itself
	keys, numbers []part
	add, widen    []Described
	exists        bool
	used          usage
	taken         map[string]bool
}

// part is a field with its quoted columns by role, in the source and in the summary.
type part struct {
	field    string
	typ      Type
	key      bool
	from, to map[string]string
}

// SummaryName returns the name to try for a summary of a topic's table, for attempts counted from 1.
func SummaryName(table string, seconds int64, attempt int) string {
	suffix := "_1s"
	if seconds > 1 {
		suffix = "_1m"
	}
	if attempt > 1 {
		suffix += "_" + strconv.Itoa(attempt)
	}
	if len(table+suffix) > longestName {
		table = hashed(table, table)
	}
	if strings.HasPrefix(strings.ToLower(table+suffix), ownPrefix) {
		table = "topic_" + table
	}
	return table + suffix
}

// Summarises reports whether the columns are those of a summary of source.
func Summarises(columns []Described, source string) bool {
	return slices.ContainsFunc(columns, func(c Described) bool { return c.Comment == summaryMark+source })
}

// Summarise plans how a table with the given columns, none for a new one, sums up a source in buckets of
// so many seconds.
func Summarise(source string, sourceColumns []Described, table string, columns []Described, seconds int64) *Summary {
	s := &Summary{source: source, table: table, seconds: seconds, exists: len(columns) > 0,
		taken: map[string]bool{"_key": true, "_count": true, "_gone": true}}
	s.stacked = slices.ContainsFunc(sourceColumns, func(c Described) bool { return strings.HasPrefix(c.Comment, summaryMark) })
	have := map[string]Described{}
	for _, c := range columns {
		have[c.Comment], s.taken[fold(c.Name)] = c, true
		if _, _, ofField := strings.Cut(c.Comment, ":"); ofField && c.Name != "_key" {
			s.used = s.used.withComment(c)
		}
	}
	parts := topicParts(sourceColumns)
	if s.stacked {
		parts = summaryParts(sourceColumns)
	}
	for _, p := range parts {
		// A field stays what it first was, or one row would be counted in two groups.
		_, wasKey := have[roleKey+":"+p.field]
		_, wasNumber := have[roleMin+":"+p.field]
		if wasKey || p.key && !wasNumber {
			p.to = s.place(have, p.field, []string{roleKey}, []Type{p.typ})
			s.keys = append(s.keys, p)
		} else if p.typ.isNumber() {
			s.numbers = append(s.numbers, p)
		} else if wasNumber && p.typ == Text {
			// One "ERR" has made text of the column, and the numbers among it still count.
			number := fmt.Sprintf("IF(%[1]s REGEXP '%[2]s', %[1]s + 0e0, NULL)", p.from[roleMin], numberText)
			p.typ, p.from[roleMin], p.from[roleMax] = Double, number, number
			s.numbers = append(s.numbers, p)
		}
	}
	for i, p := range s.numbers {
		roles := []string{roleMin, roleMax, roleAvg, roleCount, roleGoneCount, roleGoneSum}
		s.numbers[i].to = s.place(have, p.field, roles, []Type{p.typ, p.typ, Double, Int64, Int64, Double})
	}
	s.numbers = slices.DeleteFunc(s.numbers, func(p part) bool { return p.to == nil })
	slices.SortFunc(s.keys, func(a, b part) int { return strings.Compare(a.field, b.field) })
	return s
}

// Changes reports whether the table has to be created or altered.
func (s *Summary) Changes() bool { return !s.exists || len(s.add)+len(s.widen) > 0 }

func topicParts(columns []Described) (parts []part) {
	for _, c := range columns {
		if isSystem(c.Name) || c.Type == Foreign {
			continue
		}
		p := part{field: c.Name, typ: c.Type, key: c.Comment == keyComment || c.Comment == jsonComment+" "+keyComment}
		if p.typ == JSON {
			p.typ = Text
		}
		p.from = map[string]string{roleKey: Quote(c.Name), roleMin: Quote(c.Name), roleMax: Quote(c.Name)}
		parts = append(parts, p)
	}
	return parts
}

func summaryParts(columns []Described) (parts []part) {
	byField := map[string]map[string]string{}
	for _, c := range columns {
		role, field, _ := strings.Cut(c.Comment, ":")
		if byField[field] == nil {
			byField[field] = map[string]string{}
		}
		if byField[field][role] = Quote(c.Name); role == roleKey || role == roleMin {
			parts = append(parts, part{field: field, typ: c.Type, key: role == roleKey, from: byField[field]})
		}
	}
	return parts
}

// place finds or adds a field's column for each role. It returns nil if there is no room for them.
func (s *Summary) place(have map[string]Described, field string, roles []string, types []Type) map[string]string {
	names, used, taken := map[string]string{}, s.used, map[string]bool{}
	var add []Described
	for i, role := range roles {
		c, found := have[role+":"+field]
		if !found {
			name := field + "_" + role
			if role == roleKey {
				name = field
			}
			c = Described{Column{Field{Column: Column{Name: name}, spare: hashed(name, role+":"+field)}.freeName(s.taken), types[i]}, role + ":" + field}
			add, used, taken[fold(c.Name)] = append(add, c), used.withComment(c), true
		} else if wide, ok := common(c.Type, types[i]); ok && wide != c.Type {
			c.Type = wide
			s.widen = append(s.widen, c)
		}
		names[role] = Quote(c.Name)
	}
	if len(add) > 0 && !used.fits() && roles[0] != roleKey {
		s.Omitted = append(s.Omitted, field)
		return nil
	}
	s.add, s.used = append(s.add, add...), used
	maps.Copy(s.taken, taken)
	return names
}

func (u usage) withComment(c Described) usage {
	u.nameBytes += len(c.Comment)
	return u.with(c.Column)
}
