package guard_test

import (
	"slices"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

func describe(t *testing.T, sql string) *guard.Description {
	t.Helper()
	d, err := guard.Check(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return d
}

func TestOnlySpellingsOfOneQueryAreTheSame(t *testing.T) {
	seen := map[string]int{}
	for group, spellings := range [][]string{
		{"SELECT AVG(v) FROM t WHERE a=1", " select avg( V )\n\tfrom t /* why */ where A = 1 ; -- so"},
		{"SELECT AVG(v) FROM T WHERE a=1"},
		{"SELECT AVG(v) FROM t WHERE a=2"},
		{"SELECT 'a b'"}, {"SELECT 'A b'"}, {"SELECT 'a  b'"}, {"SELECT 'a''b'"}, {"SELECT 'a' 'b'"},
		{"SELECT x'ab' FROM t"}, {"SELECT x 'ab' FROM t"}, {"SELECT a b FROM t", "SELECT a/**/b FROM t"}, {"SELECT ab FROM t"},
		{"SELECT a.v FROM t a, u A"}, {"SELECT A.v FROM t a, u A"}, {"SELECT count(v) FROM t"}, {"SELECT count (v) FROM t"},
		{"SELECT 1--1", "SELECT 1 - -1"}, {"SELECT 1-- 1"},
	} {
		for i, sql := range spellings {
			canonical := describe(t, sql).Canonical
			if other, known := seen[canonical]; known != (i > 0) || known && other != group {
				t.Errorf("%q became %q", sql, canonical)
			}
			seen[canonical] = group
		}
	}
}

func TestDescription(t *testing.T) {
	d := describe(t, "SELECT t.*, T.Probe, COUNT( * ) , 1 AS One FROM t JOIN o.u WHERE v IN (SELECT 1 FROM t)")
	if !slices.Equal(d.Headings, []string{"Probe", "COUNT( * )", "One"}) || !slices.Equal(d.Tables, []guard.Table{{"", "t"}, {"o", "u"}}) || !d.Hungry {
		t.Errorf("got %+v", d)
	}
	a, b, c := describe(t, "SELECT v FROM t WHERE k = 1"), describe(t, "select v from t where k=27"), describe(t, "SELECT v FROM t WHERE j = 1")
	if a.Shape != b.Shape || a.Shape == c.Shape || a.Hungry {
		t.Errorf("got %+v, %+v and %+v", a, b, c)
	}
}
