package guard_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

func TestAllowed(t *testing.T) {
	for _, sql := range []string{
		"SELECT avg(celsius) FROM temperature WHERE probe = ? LIMIT ?;",
		"select 1 union all (select 2) order by 1",
		"(SELECT 1) EXCEPT (SELECT 2)",
		"WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i+1 FROM n WHERE i < 5) SELECT * FROM n",
		"SELECT lag(v) OVER w, sum(v) OVER (ORDER BY _time ROWS 2 PRECEDING) FROM t WINDOW w AS (ORDER BY _time)",
		"EXPLAIN SELECT * FROM t WHERE _time > now(6) - INTERVAL 1 SECOND AND _time > DATE '2020-01-01'",
		"EXPLAIN FORMAT=JSON SELECT 1",
		"SELECT sleep(1), @@version, last_insert_id(), 1--1",
		`SELECT 'for update /*! \' into', "it's", door_lock, ` + "`get_lock`, `a\\`, température FROM t",
		"SELECT 1 /* it's */ -- it's /*!\n # it's\n",
	} {
		if _, err := guard.Check(sql); err != nil {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestRefused(t *testing.T) {
	for reason, statements := range map[string][]string{
		"one SELECT": {
			"", "SELECT 1; SELECT 2", "DELETE FROM t", "EXPLAIN DELETE FROM t", "SHOW TABLES", "DESCRIBE t",
			"CALL p()", "SET @a = 1", "DO 1", "WITH c AS (SELECT 1) DELETE FROM t",
		},
		"locking clause": {
			"SELECT * FROM t FOR UPDATE", "SELECT * FROM t LOCK IN SHARE MODE", "SELECT * FROM t FOR SHARE NOWAIT",
			"SELECT 1 UNION SELECT a FROM t FOR UPDATE", "(SELECT a FROM t FOR UPDATE) ORDER BY 1",
			"WITH c AS (SELECT * FROM t FOR UPDATE) SELECT 1", "EXPLAIN SELECT (SELECT a FROM t FOR UPDATE)",
			"SELECT 1 FROM dual WHERE 1 FOR UPDATE", "SELECT 1.0FOR UPDATE",
		},
		"INTO":       {"SELECT 1 INTO OUTFILE 'f'", "SELECT 1 UNION SELECT 2 INTO OUTFILE 'f'"},
		"assignment": {"SELECT @a := 1", "SELECT 1 FROM t ORDER BY (@a := a)", "SELECT last_insert_id(5)", "SELECT NEXT VALUE FOR s"},
		"lock function": {
			"SELECT GET_LOCK('a', 1)", "SELECT `get_lock` ('a', 1)", "SELECT release_all_locks()",
			"SELECT group_concat(a ORDER BY is_free_lock('a')) FROM t", "SELECT sum(a) OVER (ORDER BY get_lock('a', 1)) FROM t",
		},
		"not ASCII": {"SELECT gét_lock('a', 1)"},
		"executable comment": {
			"SELECT 1 /*!50000 FOR UPDATE */", "SELECT 1 /*M! FOR UPDATE */", "SELECT 1 /*T! , 2 */",
			"SELECT /*+ SET_VAR(sql_mode='') */ 1", "SELECT 1 -- '\n/*M! , 2 */ -- '", "SELECT `\\`/*M! , 2 */",
		},
		"control character": {"SELECT 1 --\x01\n", "SELECT 1 --\x7f\n", "SELECT 1 # \x00"},
		"backslash":         {`SELECT \N`},
		"UTF-8":             {"SELECT '\xff'"},
		"nesting":           {"SELECT " + strings.Repeat("(", 20_000) + "1" + strings.Repeat(")", 20_000)},
		"1 MiB":             {"SELECT 1" + strings.Repeat(" ", 1<<20)},
	} {
		for _, sql := range statements {
			if _, err := guard.Check(sql); err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%.80q: got %v, want %q", sql, err, reason)
			}
		}
	}
}

func TestUnreadable(t *testing.T) {
	for _, sql := range []string{"SELEC 1", "SELECT 'open", "SELECT 1 /* open", "SELECT 1 INTO @a", "SELECT " + strings.Repeat("9", 100) + ".5"} {
		if _, err := guard.Check(sql); !errors.Is(err, guard.ErrSyntax) {
			t.Errorf("%q: %v", sql, err)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	for b.Loop() {
		if _, err := guard.Check("SELECT avg(celsius) FROM temperature WHERE probe = ?"); err != nil {
			b.Fatal(err)
		}
	}
}
