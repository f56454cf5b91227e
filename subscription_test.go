package sqlbusrt_test

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

func (r *recorder) awaitResult(s *sqlbusrt.Subscription, want string) {
	r.T.Helper()
	for got := ""; got != want; got = firstRow(s.Next(r.ctx)) {
		if r.ctx.Err() != nil {
			r.T.Fatalf("no result was %q: %s", want, got)
		}
	}
}

func (r *recorder) publications() string {
	output := r.Start("sqlbus", "status", "queries", "--format", "csv")
	_ = output.Wait() // a missed deadline makes it fail
	return output.Stdout()
}

func TestClientsShareAPublication(t *testing.T) {
	r := newRecorder(t, "")
	hourly := sqlbusrt.Every(time.Hour)
	first := must(r.bus.Subscribe(r.ctx, "SELECT UUID(), Probe FROM t WHERE probe = ?", 1, hourly))
	result := firstRow(first.Next(r.ctx))
	other := r.Connect()
	late := must(other.Subscribe(r.ctx, "select  uuid( ),probe\nfrom t where PROBE=?;", hourly, 1))
	rows := must(late.Next(r.ctx))
	if columns := rows.Columns(); late.ID() != first.ID() || firstRow(rows, nil) != result || columns[0].Name != "uuid( )" || columns[1].Name != "probe" {
		t.Errorf("the late joiner has %s and %v, and the first %s", late.ID(), columns, first.ID())
	}
	for _, args := range [][]any{{2, hourly}, {1, sqlbusrt.Every(time.Minute)}, {1, hourly, sqlbusrt.Firm(0)}} {
		s := must(r.bus.Subscribe(r.ctx, "SELECT UUID(), Probe FROM t WHERE probe = ?", args...))
		if s.Close(); s.ID() == first.ID() {
			t.Errorf("%v is shared", args[0])
		}
	}
	if first.Close(); !strings.Contains(r.publications(), first.ID()) {
		t.Error("it ended with its first client")
	}
	if _, err := first.Next(r.ctx); !errors.Is(err, sqlbusrt.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	r.Must(other.Close())
	dying := r.Start("sqlbus", "query", "--every", "1h", "SELECT 'alive'")
	dying.Await("alive")
	dying.Signal(syscall.SIGKILL)
	r.Eventually("the end of every publication", func() bool { return strings.Count(r.publications(), "\n") == 1 })
}

func TestStandingQueriesAndEventsOutlastRestarts(t *testing.T) {
	r := newRecorder(t, "")
	r.admin("CREATE TRIGGER tell AFTER INSERT ON t FOR EACH ROW CALL sqlbus_emit('hot', JSON_OBJECT('c', NEW.celsius))")
	triggered := must(r.bus.Subscribe(r.ctx, "SELECT max(celsius) FROM t", sqlbusrt.On("t")))
	periodic := must(r.bus.Subscribe(r.ctx, "SELECT max(celsius) FROM t", sqlbusrt.Every(20*time.Millisecond)))
	events := must(r.bus.Events(r.ctx, "hot", sqlbusrt.FromNow))
	r.awaitResult(triggered, "10")
	r.Pipe("BEGIN; CALL sqlbus_emit('hot', '\"undone\"'); ROLLBACK; CALL sqlbus_emit('cold', '1');", "sqlbus", "sql")
	var last int64
	for i, killed := range []string{"", service.Query, service.Worker, service.Journal, service.Insert, service.Database} {
		if killed != "" {
			r.Signal(killed, syscall.SIGKILL)
		}
		celsius := fmt.Sprint(11 + i)
		r.record(1, float64(11+i))
		r.awaitResult(triggered, celsius)
		r.awaitResult(periodic, celsius)
		event, err := events.Next(r.ctx)
		if err != nil || event.ID <= last || event.Topic != "hot" || string(event.Payload) != `{"c": `+celsius+"}" || time.Since(event.Time).Abs() > time.Hour {
			t.Fatalf("after killing %q: %+v, %s, %v", killed, event, event.Payload, err)
		}
		last = event.ID
	}
	if printed := r.Run("sqlbus", "sub", "hot", "--after", fmt.Sprint(last-1), "--count", "1", "--format", "jsonl"); !strings.Contains(printed, `"payload":{"c":16}`) {
		t.Errorf("sqlbus sub printed %s", printed)
	}
}

func TestATriggeredRunThatFailsIsMadeUpFor(t *testing.T) {
	r := newRecorder(t, "")
	results := must(r.bus.Subscribe(r.ctx, "SELECT max(celsius) + SLEEP(max(celsius) - 10) FROM t", sqlbusrt.On("t")))
	r.record(1, 11.5)
	r.awaitStatement("SLEEP(max", true)
	r.Signal(service.Database, syscall.SIGKILL)
	r.awaitResult(results, "11.5")
}

func TestALateJoinerGetsNothingOlderThanItAskedFor(t *testing.T) {
	r := newRecorder(t, "")
	for _, want := range []string{"1", "2"} {
		results := must(r.bus.Subscribe(r.ctx, "SELECT count(*) FROM t", sqlbusrt.Every(time.Hour), sqlbusrt.MaxAge(0)))
		if got := firstRow(results.Next(r.ctx)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		r.record(1, 11)
	}
}

func TestAHardQueryNeedsNoWorker(t *testing.T) {
	r := newRecorder(t, "")
	results := must(r.bus.Subscribe(r.ctx, "SELECT repeat('x', 1), max(celsius) FROM t", sqlbusrt.Every(200*time.Millisecond), sqlbusrt.Hard(0)))
	firstRow(r.bus.Query(r.ctx, "SELECT repeat('x', 60000), max(celsius) FROM t"))
	r.Signal(service.Worker, syscall.SIGSTOP)
	defer r.Signal(service.Worker, syscall.SIGCONT)
	r.admin("UPDATE t SET celsius = 12")
	r.awaitResult(results, "x 12")
}

func TestHardQueriesAreAdmittedByCostAndAMissIsAnAlarm(t *testing.T) {
	r := newRecorder(t, "")
	const period = 2 * time.Second
	hard := func(sql string, timing ...any) (*sqlbusrt.Subscription, error) {
		return r.bus.Subscribe(r.ctx, sql, append(timing, sqlbusrt.Every(period), sqlbusrt.Hard(0))...)
	}
	if _, err := r.bus.Subscribe(r.ctx, "SELECT SLEEP(0.1)", sqlbusrt.Every(50*time.Millisecond), sqlbusrt.Hard(0)); !errors.Is(err, sqlbusrt.ErrRefused) {
		t.Errorf("a query that is longer than its period: %v", err)
	}
	var admitted []*sqlbusrt.Subscription
	for {
		s, err := hard(fmt.Sprint("SELECT ", len(admitted)), sqlbusrt.Cost(period*6/10))
		if errors.Is(err, sqlbusrt.ErrRefused) && len(admitted) > 0 {
			break
		}
		if admitted = append(admitted, must(s, err)); len(admitted) > 8 {
			t.Fatal("there is no end to the capacity")
		}
	}
	admitted[0].Close()
	r.Eventually("room", func() bool { _, err := hard("SELECT 'again'", sqlbusrt.Cost(period*6/10)); return err == nil })
	for _, s := range admitted {
		s.Close()
	}

	r = newRecorder(t, "")
	alarms := r.Start("sqlbus", "sub", sqlbusrt.Alarms, "--after", "0", "--count", "1", "--format", "jsonl")
	slowed := must(r.bus.Subscribe(r.ctx, "SELECT SLEEP(max(celsius) - 10) FROM t", sqlbusrt.Every(200*time.Millisecond), sqlbusrt.Hard(0)))
	r.record(1, 600)
	if alarm := alarms.Output(); !strings.Contains(alarm, slowed.ID()) {
		t.Errorf("the alarm is %s", alarm)
	}
	r.Refuses([]string{"sqlbus", "status"}, "hard query", "missed")
}
