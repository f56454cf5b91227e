package sqlbusrt_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

// recorder is one with a client, and a topic t that has one row.
type recorder struct {
	*rigtest.Rig
	ctx    context.Context
	bus    *sqlbusrt.Bus
	writer *sqlbusrt.Writer[Reading]
}

func newRecorder(t *testing.T, config string) *recorder {
	r := &recorder{Rig: rigtest.New(t), ctx: patiently(t)}
	r.Up(config)
	r.bus, r.writer = r.Connect(), must(sqlbusrt.NewWriter[Reading](r.Connect(), "t"))
	r.record(1, 10)
	return r
}

func (r *recorder) record(probe int32, celsius float64) {
	r.T.Helper()
	r.Must(errors.Join(r.writer.Write(Reading{probe, celsius}), r.writer.FlushVisible(r.ctx)))
}

func (r *recorder) admin(sql string) string { return r.Run("sqlbus", "sql", "--format", "csv", sql) }

func (r *recorder) awaitStatement(text string, running bool) {
	r.T.Helper()
	r.Eventually(fmt.Sprint(text, " running: ", running), func() bool { return strings.Contains(r.admin("SHOW FULL PROCESSLIST"), text) == running })
}

// firstRow joins the cells of an answer's first row.
func firstRow(rows *sqlbusrt.Rows, err error) string {
	if err != nil {
		return err.Error()
	}
	defer rows.Close()
	if !rows.Next() {
		return fmt.Sprint("no row: ", rows.Err())
	}
	return strings.Trim(fmt.Sprintf("%s", rows.Values()), "[]")
}

func (r *recorder) expect(want, sql string, args ...any) {
	r.T.Helper()
	if got := firstRow(r.bus.Query(r.ctx, sql, args...)); got != want {
		r.T.Errorf("%s gave %q, want %q", sql, got, want)
	}
}

func (r *recorder) fails(want error, sql string, args ...any) {
	r.T.Helper()
	if _, err := r.bus.Query(r.ctx, sql, args...); !errors.Is(err, want) {
		r.T.Errorf("%s gave %v, want %v", sql, err, want)
	}
}

func TestDeadlines(t *testing.T) {
	r := newRecorder(t, "[query]\nconnections = 1")

	rows := must(r.bus.Query(r.ctx, "SELECT SLEEP(0.1)", sqlbusrt.Soft(20*time.Millisecond)))
	if late := rows.Info().Late; late < 80*time.Millisecond || firstRow(rows, nil) != "0" {
		t.Errorf("a soft answer was late by %v", late)
	}
	r.expect("1", "SELECT ?", sqlbusrt.Firm(time.Minute), 1)
	r.fails(sqlbusrt.ErrDeadline, "SELECT SLEEP(600)", sqlbusrt.Firm(100*time.Millisecond))
	r.fails(sqlbusrt.ErrDeadline, "SELECT SLEEP(600)", sqlbusrt.Cost(50*time.Millisecond))
	r.awaitStatement("SLEEP(600)", false)
	r.Eventually("a refusal of what has always been too slow", func() bool {
		_, err := r.bus.Query(r.ctx, "SELECT SLEEP(0.3) AS slow", sqlbusrt.Soft(time.Minute))
		r.Must(err)
		_, err = r.bus.Query(r.ctx, "SELECT SLEEP(0.3) AS slow", sqlbusrt.Firm(200*time.Millisecond))
		return errors.Is(err, sqlbusrt.ErrRefused)
	})

	// The only connection is taken from a query without a deadline, which still gets its answer.
	patient := make(chan string)
	go func() { patient <- firstRow(r.Connect().Query(r.ctx, "SELECT SLEEP(3) + 7")) }()
	r.awaitStatement("SLEEP(3)", true)
	r.expect("2", "SELECT ?", 2, sqlbusrt.Firm(1500*time.Millisecond))
	if got := <-patient; got != "7" {
		t.Errorf("the query that made way got %q", got)
	}

	r.Signal(service.Query, syscall.SIGSTOP)
	r.fails(sqlbusrt.ErrDeadline, "SELECT 1", sqlbusrt.Firm(50*time.Millisecond))
	r.Signal(service.Query, syscall.SIGCONT)
}

func TestFreshness(t *testing.T) {
	r := newRecorder(t, "[[topic]]\nname = 't'\nvalidity = '1h'\n[[topic]]\nname = 'old'\nvalidity = '1s'")
	r.Pipe("time,v\n2020-01-01 00:00:00,1\n", "sqlbus", "pub", "old")
	info := func(sql string) sqlbusrt.Info { return must(r.bus.Query(r.ctx, sql)).Info() }
	if fresh, old, none := info("SELECT * FROM t"), info("SELECT * FROM t, old"), info("SELECT 1"); fresh.Expired || fresh.Age < 0 || fresh.Age > time.Hour ||
		!old.Expired || old.Age < 24*time.Hour || none.Age != sqlbusrt.Unknown {
		t.Errorf("got %+v, %+v and %+v", fresh, old, none)
	}

	r.record(2, 20)
	r.record(1, 11)
	rows := must(r.bus.Latest(r.ctx, "t", 1))
	if age := rows.Info().Age; !strings.HasPrefix(firstRow(rows, nil), "1 11 20") || age < 0 || firstRow(r.bus.Latest(r.ctx, "t", 3)) != "no row: <nil>" {
		t.Errorf("the latest sample is %s, of the age %v", rows.Values(), age)
	}
	if !must(r.bus.Latest(r.ctx, "old")).Info().Expired {
		t.Error("a sample from 2020 is valid")
	}

	r.Signal(service.Insert, syscall.SIGSTOP)
	r.Must(errors.Join(r.writer.Write(Reading{1, 12}), r.writer.Flush(r.ctx)))
	time.Sleep(50 * time.Millisecond)
	r.expect("3", "SELECT count(*) FROM t", sqlbusrt.MaxAge(time.Hour))
	r.expect("1", "SELECT count(*) FROM old", sqlbusrt.MaxAge(0))
	r.fails(sqlbusrt.ErrStale, "SELECT count(*) FROM t", sqlbusrt.MaxAge(10*time.Millisecond))
	if lag := info("SELECT * FROM t").Lag; lag < 2*time.Second {
		t.Errorf("with insert stopped the lag is %v", lag)
	}
	insert := r.PID(service.Insert)
	time.AfterFunc(100*time.Millisecond, func() { _ = syscall.Kill(insert, syscall.SIGCONT) })
	r.expect("4", "SELECT count(*) FROM t", sqlbusrt.MaxAge(0))
}

func TestAViewIsKeptUntilItsDataChanges(t *testing.T) {
	r := newRecorder(t, "[[query.declared]]\nname = 'total'\nview = true\nmax_age = '1h'\nsql = 'SELECT sum(celsius * gain), uuid() FROM t, gains'\n"+
		"[[query.declared]]\nname = 'of-probe'\ncost = '1ms'\nsql = 'SELECT celsius FROM t WHERE probe = ?'\n"+
		"[[query.declared]]\nname = 'slow'\nview = true\nsql = 'SELECT SLEEP(600)'")
	r.admin("CREATE TABLE gains SELECT 2 AS gain")
	read := func(want string, timing ...any) string {
		t.Helper()
		got := firstRow(r.bus.Query(r.ctx, "total", timing...))
		if !strings.HasPrefix(got, want+" ") {
			t.Errorf("got %q, want %s", got, want)
		}
		return got
	}
	if first := read("20"); first != read("20") || first == read("20", sqlbusrt.MaxAge(0)) {
		t.Error("the view was refreshed without need, or not when asked to be")
	}
	for i := range 20 {
		r.record(2, 1)
		read(fmt.Sprint(22 + 2*i))
	}
	r.admin("UPDATE gains SET gain = 1")
	read("30")
	r.expect("10", "of-probe", 1)
	r.fails(sqlbusrt.ErrDeadline, "slow", sqlbusrt.Firm(200*time.Millisecond))
	r.awaitStatement("SLEEP(600)", false)
	r.Refuses([]string{"sqlbus", "query", "totl"}, "total, of-probe")
}

func TestUnreadAnswersHoldUpNobody(t *testing.T) {
	r := newRecorder(t, "[query]\nconnections = 2")
	r.admin("CREATE TABLE many SELECT seq FROM seq_1_to_3000")
	var unread *sqlbusrt.Rows
	for range 4 {
		unread = must(r.bus.Query(r.ctx, "SELECT * FROM t, many a, many b"))
	}
	r.expect("1", "SELECT 1")

	// A new field makes insert alter the table.
	r.Pipe("probe,celsius,note\n1,1.5,wider\n", "sqlbus", "pub", "t")
	r.expect("wider", "SELECT max(note) FROM t")
	for unread.Next() {
	}
	if err := unread.Err(); err == nil || !strings.Contains(err.Error(), "being changed") {
		t.Errorf("the answer that was in the way ended with %v", err)
	}
}

func TestAnAnswerThatOutgrowsAChunkIsWhole(t *testing.T) {
	r := newRecorder(t, "")
	for _, size := range []int{1, 1, 5 << 20, 1} {
		if got := firstRow(r.bus.Query(r.ctx, "SELECT 'a', repeat('x', ?), 'z'", size)); got != "a "+strings.Repeat("x", size)+" z" {
			t.Errorf("for %d got %d bytes: %.100s", size, len(got), got)
		}
	}
}
