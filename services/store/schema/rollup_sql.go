package schema

import (
	"fmt"
	"math"
	"strings"
)

// Sums are kept scaled down by a power of two, which changes no digit, so that the largest doubles add up
// without overflow.
const sumScale = 0x1p-40

// TO_SECONDS of the start of 1970.
const epochSeconds = 62_167_219_200

func defineSummed(c Described) string {
	if strings.HasPrefix(c.Comment, "gone_") {
		return commented(c.Column, c.Comment) + " INVISIBLE"
	}
	return commented(c.Column, c.Comment)
}

// Change returns the statement that creates or alters the table.
func (s *Summary) Change() string {
	var parts []string
	if s.exists {
		for _, c := range s.widen {
			parts = append(parts, "MODIFY "+defineSummed(c))
		}
		for _, c := range s.add {
			parts = append(parts, "ADD "+defineSummed(c))
		}
		return "ALTER TABLE " + Quote(s.table) + " " + strings.Join(parts, ", ")
	}
	for _, c := range s.add {
		parts = append(parts, defineSummed(c)+", ")
	}
	// Keys may be NULL or of any length, so their hash stands for them in the primary key.
	return fmt.Sprintf(`CREATE TABLE %s (_time DATETIME(6) NOT NULL, _count BIGINT NOT NULL, %s
		_gone BIGINT INVISIBLE, _key BINARY(16) NOT NULL DEFAULT '' COMMENT '%s' INVISIBLE, PRIMARY KEY (_time, _key)) %s`,
		Quote(s.table), strings.Join(parts, ""), summaryMark+s.source, Options)
}

// Refresh returns the statement that computes again the buckets of the source's rows that meet a condition,
// which must cover whole buckets.
func (s *Summary) Refresh(condition string) string {
	u := s.upsert()
	u.set("_count", u.rows, u.plus("_gone", u.rows))
	for _, n := range u.numbers {
		// Rows only come, as far as the summary is concerned, so the extremes only move outwards.
		u.set(n.to[roleMin], n.min, fmt.Sprintf("coalesce(least(%[1]s, %[2]s), %[1]s, %[2]s)", u.old(n.to[roleMin]), n.min))
		u.set(n.to[roleMax], n.max, fmt.Sprintf("coalesce(greatest(%[1]s, %[2]s), %[1]s, %[2]s)", u.old(n.to[roleMax]), n.max))
		count := u.plus(n.to[roleGoneCount], n.count)
		u.set(n.to[roleCount], n.count, count)
		u.set(n.to[roleAvg], mean(n.sum, n.count), mean(u.plus(n.to[roleGoneSum], n.sum), count))
	}
	return u.statement(condition)
}

// Retire returns the statement that books the source's rows that meet a condition as gone. They must have
// been summed up, and must be deleted in the same transaction.
func (s *Summary) Retire(condition string) string {
	u := s.upsert()
	u.set("_count", u.rows, u.old("_count"))
	u.set("_gone", u.rows, u.plus("_gone", u.rows))
	for _, n := range u.numbers {
		u.set(n.to[roleGoneCount], n.count, u.plus(n.to[roleGoneCount], n.count))
		u.set(n.to[roleGoneSum], n.sum, u.plus(n.to[roleGoneSum], n.sum))
	}
	return u.statement(condition)
}

func mean(sum, count string) string {
	return fmt.Sprintf("least(greatest(%[1]s / nullif(%[2]s, 0), -%[3]g), %[3]g) / %[4]g", sum, count, math.MaxFloat64*sumScale, sumScale)
}

// upsert builds a statement that groups the source's rows, in a derived table "fresh", and merges that in.
type upsert struct {
	*Summary
	selected, groups         []string // of fresh
	columns, values, updates []string
	rows                     string
	numbers                  []aggregates
}

// aggregates names a field's columns in fresh.
type aggregates struct {
	part
	min, max, count, sum string
}

func (s *Summary) upsert() *upsert {
	bucket := fmt.Sprintf("to_seconds(_time) DIV %d", s.seconds)
	u := &upsert{Summary: s, groups: []string{bucket}}
	u.insert("_time", fmt.Sprintf("TIMESTAMP '1970-01-01 00:00:00' + INTERVAL (%s * %d - %d) SECOND", u.fresh(bucket), s.seconds, epochSeconds))
	// NULL adds nothing to the hash, so that a key field that comes later leaves the older groups as they are.
	hashed := "''"
	for _, k := range s.keys {
		group := k.from[roleKey]
		if k.typ.isLong() { // the servers group by a prefix, and without trailing spaces
			group = "sha2(" + group + ", 256)"
		}
		value := u.fresh("min(" + k.from[roleKey] + ")")
		u.groups = append(u.groups, group)
		u.insert(k.to[roleKey], value)
		hashed += fmt.Sprintf(", concat('%x=', sha2(%s, 256))", k.field, value)
	}
	u.insert("_key", "unhex(left(sha2(concat_ws(',', "+hashed+"), 256), 32))")
	rows := "count(*)"
	if s.stacked {
		rows = "sum(_count)"
	}
	u.rows = u.fresh(rows)
	for _, p := range s.numbers {
		count, sum := "count("+p.from[roleMin]+")", fmt.Sprintf("sum(%s * %g)", p.from[roleMin], sumScale)
		if s.stacked {
			count, sum = "sum("+p.from[roleCount]+")", fmt.Sprintf("sum(%s * %g * %s)", p.from[roleAvg], sumScale, p.from[roleCount])
		}
		u.numbers = append(u.numbers, aggregates{p, u.fresh("min(" + p.from[roleMin] + ")"), u.fresh("max(" + p.from[roleMax] + ")"),
			u.fresh("coalesce(" + count + ", 0)"), u.fresh("coalesce(" + sum + ", 0)")})
	}
	return u
}

// fresh selects an expression over a group, and returns its name.
func (u *upsert) fresh(expression string) string {
	name := fmt.Sprintf("_fresh%d", len(u.selected))
	u.selected = append(u.selected, expression+" AS "+name)
	return "fresh." + name
}

func (u *upsert) insert(column, value string) {
	u.columns, u.values = append(u.columns, column), append(u.values, value)
}

// set gives a column its value in a new row and in one that exists.
func (u *upsert) set(column, inserted, updated string) {
	u.insert(column, inserted)
	u.updates = append(u.updates, u.old(column)+" = "+updated)
}

func (u *upsert) old(column string) string { return Quote(u.table) + "." + column }

func (u *upsert) plus(column, value string) string {
	return "(coalesce(" + u.old(column) + ", 0) + " + value + ")"
}

func (u *upsert) statement(condition string) string {
	list := func(items []string) string { return strings.Join(items, ", ") }
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM (SELECT %s FROM %s FORCE INDEX (PRIMARY) WHERE %s GROUP BY %s) AS fresh ON DUPLICATE KEY UPDATE %s",
		Quote(u.table), list(u.columns), list(u.values), list(u.selected), Quote(u.source), condition, list(u.groups), list(u.updates))
}
