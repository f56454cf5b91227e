package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

const manyRows = "SELECT repeat('x', 100) AS endless FROM t a, t b, t c"

func (f *fixture) reader() *Reader {
	f.t.Helper()
	r, err := OpenReader(f.t.Context(), f.target)
	must(f.t, err)
	var account result
	must(f.t, r.Select(f.t.Context(), "SELECT replace(current_user(), '@', '`@`')", nil, &account))
	f.t.Cleanup(func() {
		must(f.t, r.Close())
		_, err := f.db.ExecContext(context.Background(), "DROP USER IF EXISTS `"+account.rows[0]+"`")
		must(f.t, err)
	})
	return r
}

// awaitRunning returns once the server runs so many statements that mention marker.
func (f *fixture) awaitRunning(marker string, count int) {
	f.t.Helper()
	query := "SELECT count(*) FROM information_schema.processlist WHERE id <> connection_id() AND info LIKE '%" + marker + "%'"
	for f.run(query).rows[0] != fmt.Sprint(count) {
		time.Sleep(time.Millisecond)
	}
}

func TestSelectGivesTypesAndText(t *testing.T) {
	f := newFixture(t)
	record(f, "t", one[float64]{1.0 / 3})
	r := f.reader()
	const query = "SELECT v, round(v * 3, 2) AS r, v * 3e300 AS e, ~0 AS u, 1.50 AS d, _time, NULL AS n, '' AS s FROM t"
	for suffix, args := range map[string][]any{"": nil, " WHERE _seq = ?": {int64(1)}} {
		var got result
		must(t, r.Select(t.Context(), query+suffix, args, &got))
		server := f.run("SELECT concat_ws('|', v, round(v * 3, 2), v * 3e300, ~0, 1.50, _time, 'NULL', '') FROM t").rows
		if !slices.Equal(got.rows, server) {
			t.Errorf("got %q, the server writes %q", got.rows, server)
		}
		if want := []Column{{"u", "UNSIGNED BIGINT"}, {"d", "DECIMAL"}, {"_time", "DATETIME"}}; !slices.Equal(got.columns[3:6], want) {
			t.Errorf("got %v", got.columns)
		}
	}
}

func TestParametersStayValues(t *testing.T) {
	f := newFixture(t)
	record(f, "t", one[[]byte]{V: []byte{0xff, 0}})
	at := time.Unix(0, 1_700_000_000_123_456_789).In(time.FixedZone("east", 3600))
	args := []any{nil, int64(-1), uint64(math.MaxUint64), 0.1, true, "' OR 1 -- 😀", []byte{0xff, 0}, at}
	var got result
	r := f.reader()
	must(t, r.Select(t.Context(), "SELECT ?, ?, ?, ?, ?, ? FROM t WHERE v = ? AND _time = ?", args, &got))
	if want := []string{"NULL|-1|18446744073709551615|0.1|1|' OR 1 -- 😀"}; !slices.Equal(got.rows, want) {
		t.Errorf("got %q, want %q", got.rows, want)
	}
	if err := r.Select(t.Context(), "SELECT ?", args, &got); err == nil || !strings.Contains(err.Error(), "8 values") {
		t.Errorf("with too many values: %v", err)
	}
}

func TestBadQueryGetsTheServersMessage(t *testing.T) {
	r := newFixture(t).reader()
	for query, code := range map[string]uint16{
		"SELEC 1":                          1064,
		"SELECT * FROM missing":            1146,
		"SELECT * FROM mysql.user":         1142,
		"SELECT (SELECT 1 UNION SELECT 2)": 1242,
	} {
		err := r.Select(t.Context(), query, nil, new(result))
		if server, ok := errors.AsType[*Error](err); !ok || server.Code != code {
			t.Errorf("%s: got %v, want error %d", query, err, code)
		}
	}
	if err := r.Select(t.Context(), "SELECT 1 INTO @a", nil, new(result)); !errors.Is(err, guard.ErrSyntax) {
		t.Errorf("a statement that only the server reads: %v", err)
	}
	if err := r.Select(t.Context(), "SELECT get_lock('a', 0)", nil, new(result)); err == nil {
		t.Error("a lock function ran")
	}
	must(t, r.Select(t.Context(), "SELECT 1", nil, new(result)))
}

func TestEndOfContextStopsStatements(t *testing.T) {
	f := newFixture(t)
	r := f.reader()
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			var got result
			if err := r.Select(ctx, "SELECT sleep(3600) AS sleeper", nil, &got); !errors.Is(err, context.Canceled) || got.rows != nil {
				t.Errorf("got %v, %v", got.rows, err)
			}
		})
	}
	f.awaitRunning("sleeper", 20)
	cancel()
	group.Wait()
	f.awaitRunning("sleeper", 0)
	must(t, r.Select(t.Context(), "SELECT 1", nil, new(result)))
}

// fillIdle leaves the reader with so many idle connections, and returns their ids.
func fillIdle(t *testing.T, r *Reader, count int) (ids []int64) {
	t.Helper()
	for range count {
		l, err := r.dial(t.Context())
		must(t, err)
		r.giveBack(l)
		ids = append(ids, l.id)
	}
	return ids
}

func TestIdleConnectionsThatTheServerClosedCostNothing(t *testing.T) {
	f := newFixture(t)
	r := f.reader()
	for _, s := range []Statement{{SQL: "SELECT 7"}, {SQL: "SELECT ?", Args: []any{int64(7)}}, {SQL: "SELECT 7", Memory: 4 << 20}} {
		for _, id := range fillIdle(t, r, 8) {
			f.run(fmt.Sprint("KILL CONNECTION ", id))
			for f.run(fmt.Sprint("SELECT id FROM information_schema.processlist WHERE id = ", id)).rows != nil {
				time.Sleep(time.Millisecond)
			}
		}
		var got result
		if must(t, r.Run(t.Context(), s, &got)); !slices.Equal(got.rows, []string{"7"}) || len(r.idle) != 1 {
			t.Errorf("%v gave %q and left %d idle connections", s, got.rows, len(r.idle))
		}
	}
}

func TestAKilledStatementIsRetriedAtMostOnce(t *testing.T) {
	f := newFixture(t)
	r := f.reader()
	fillIdle(t, r, 8)
	ended := make(chan error, 1)
	go func() { ended <- r.Run(t.Context(), Statement{SQL: "SELECT sleep(3600) AS victim"}, new(result)) }()
	killed := map[string]bool{}
	for ; len(ended) == 0; time.Sleep(time.Millisecond) {
		for _, id := range f.run("SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT sleep%victim'").rows {
			if !killed[id] {
				killed[id] = true
				f.run("KILL CONNECTION " + id)
			}
		}
	}
	if err := <-ended; err == nil || len(killed) > 2 {
		t.Errorf("it ran %d times, and ended with %v", len(killed), err)
	}
	must(t, r.Run(t.Context(), Statement{SQL: "SELECT 1"}, new(result)))
}

type failingSink struct{ result }

var errSink = errors.New("the client has gone")

func (*failingSink) Row([][]byte) error { return errSink }

func TestFailingSinkStopsTheStatement(t *testing.T) {
	f := newFixture(t)
	record(f, "t", make([]one[int32], 1000)...)
	r := f.reader()
	for suffix, args := range map[string][]any{"": nil, " WHERE a.v = ?": {int64(0)}} {
		if err := r.Select(t.Context(), manyRows+suffix, args, new(failingSink)); !errors.Is(err, errSink) {
			t.Errorf("got %v", err)
		}
		f.awaitRunning("endless", 0)
	}
	if _, err := f.admin.Run(t.Context(), manyRows, new(failingSink)); !errors.Is(err, errSink) {
		t.Errorf("got %v", err)
	}
	f.awaitRunning("endless", 0)
}

func TestSessionRunsAnyOneStatement(t *testing.T) {
	f := newFixture(t)
	f.run("CREATE TABLE seen (v INT)")
	record(f, "t", one[int32]{1})
	f.run("CREATE TRIGGER copy AFTER INSERT ON t FOR EACH ROW BEGIN INSERT INTO seen VALUES (NEW.v); INSERT INTO seen VALUES (0); END")
	record(f, "t", one[int32]{5}, one[int32]{6})
	f.run("SET @step = 10;")
	var got result
	affected, err := f.admin.Run(t.Context(), "UPDATE seen SET v = v + @step WHERE v > 0", &got)
	if err != nil || affected != 2 || got.columns != nil {
		t.Errorf("got %d, %v, %v", affected, got, err)
	}
	f.run("CREATE PROCEDURE ends() BEGIN SELECT min(v) FROM seen; SELECT max(v) FROM seen; END")
	f.expect("CALL ends()", "0", "16")
	if _, err := f.admin.Run(t.Context(), "DO 1; DO 2", &got); !hasCode(err, 1064) {
		t.Errorf("two statements: %v", err)
	}
	f.expect("SELECT @step, @@time_zone", "10|+00:00")
}

func BenchmarkSelect(b *testing.B) {
	f := newFixture(b)
	record(f, "t", one[int32]{1})
	r := f.reader()
	for b.Loop() {
		must(b, r.Select(b.Context(), "SELECT v FROM t", nil, new(result)))
	}
}

func TestAnyGrantOfMemoryIsTaken(t *testing.T) {
	r := newFixture(t).reader()
	for _, grant := range []int64{2 << 20, 4295339, 64<<20 - 1} {
		var got result
		query := fmt.Sprintf("SELECT @@tmp_table_size + 2 * @@sort_buffer_size BETWEEN %d AND %d", grant*9/10, grant)
		if must(t, r.Run(t.Context(), Statement{SQL: query, Memory: grant}, &got)); got.rows[0] != "1" {
			t.Errorf("the limits do not add up to %d", grant)
		}
	}
}
