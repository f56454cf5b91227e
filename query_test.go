package sqlbusrt_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

func queryRow(ctx context.Context, bus *sqlbusrt.Bus, query string, args []any, into ...any) error {
	rows, err := bus.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if !rows.Next() {
		return errors.Join(errors.New("no row"), rows.Err())
	}
	return rows.Scan(into...)
}

func TestQueries(t *testing.T) {
	rig := rigtest.New(t)
	rig.Up("")
	bus, ctx := rig.Connect(), patiently(t)
	const count = 200000
	w := must(sqlbusrt.NewWriter[Reading](bus, "temperature", sqlbusrt.Lossless()))
	for i := range count {
		rig.Must(w.Write(Reading{int32(i % 2), float64(i)}))
	}
	rig.Must(w.FlushVisible(ctx))

	t.Run("a query sees what was flushed", func(t *testing.T) {
		for _, topic := range []string{"kept", "closed"} {
			w := must(sqlbusrt.NewWriter[Reading](bus, topic, sqlbusrt.TypeName("rig::Reading")))
			var mean float64
			if rig.Must(errors.Join(w.Write(Reading{1, 21.5}), w.Flush(ctx))); topic == "closed" {
				w.Close()
			}
			if err := queryRow(ctx, bus, "SELECT avg(celsius) FROM "+topic, nil, &mean); err != nil || mean != 21.5 {
				t.Errorf("got %v, %v", mean, err)
			}
		}
		if topics := rig.Run("sqlbus", "topics"); !strings.Contains(topics, "rig::Reading") {
			t.Errorf("topics:\n%s", topics)
		}
	})

	t.Run("closing waits for a slow recorder to notice", func(t *testing.T) {
		rig.Signal(service.Discover, syscall.SIGSTOP)
		discover, brief := rig.PID(service.Discover), rig.Connect()
		time.AfterFunc(200*time.Millisecond, func() { _ = syscall.Kill(discover, syscall.SIGCONT) })
		rig.Must(errors.Join(must(sqlbusrt.NewWriter[Reading](brief, "brief")).Write(Reading{}), brief.Close()))
		rig.Eventually("the row", func() bool { return queryRow(ctx, bus, "SELECT probe FROM brief", nil, new(int)) == nil })
	})

	t.Run("values keep their types", func(t *testing.T) {
		at := time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC)
		var mean float64
		var large uint64
		var text string
		var when time.Time
		var null *int
		var nullable sql.Null[int64]
		var blob any
		err := queryRow(ctx, bus, "SELECT avg(celsius), ?, ?, CAST(? AS DATETIME(6)), NULL, count(*), x'00ff' FROM temperature WHERE probe = ?",
			[]any{uint64(math.MaxUint64), "'; DROP TABLE temperature; --", at, 1}, &mean, &large, &text, &when, &null, &nullable, &blob)
		got := fmt.Sprintln(mean, large, text, when.Equal(at), null, nullable.V, blob, err)
		if want := "100000 18446744073709551615 '; DROP TABLE temperature; -- true <nil> 100000 [0 255] <nil>\n"; got != want {
			t.Errorf("got %s", got)
		}
	})

	t.Run("a long answer streams, with others inside it", func(t *testing.T) {
		rows := must(bus.Query(ctx, "SELECT celsius, _writer FROM temperature ORDER BY _seq"))
		if got := fmt.Sprint(rows.Columns()); got != "[{celsius DOUBLE} {_writer CHAR}]" {
			t.Errorf("columns %s", got)
		}
		var read, celsius, echo int
		for ; rows.Next(); read++ {
			if err := rows.Scan(&celsius, new(string)); err != nil || celsius != read {
				t.Fatalf("row %d is %d, %v", read, celsius, err)
			}
			if read%50000 == 0 && (queryRow(ctx, bus, "SELECT ?", []any{read}, &echo) != nil || echo != read) {
				t.Fatalf("the inner query gave %d at row %d", echo, read)
			}
		}
		if read != count || rows.Err() != nil {
			t.Errorf("read %d rows, %v", read, rows.Err())
		}
	})

	t.Run("each caller gets its own answer", func(t *testing.T) {
		var asking sync.WaitGroup
		buses := []*sqlbusrt.Bus{bus, rig.Connect()}
		for i := range 40 {
			asking.Go(func() {
				var echo int
				if err := queryRow(ctx, buses[i%2], "SELECT ?", []any{i}, &echo); err != nil || echo != i {
					t.Errorf("asked %d, got %d, %v", i, echo, err)
				}
			})
		}
		asking.Wait()
	})

	t.Run("a bad query gets the database's message", func(t *testing.T) {
		_, err := bus.Query(ctx, "SELECT kelvin FROM temperature")
		if refusal, ok := errors.AsType[*sqlbusrt.QueryError](err); !ok || refusal.Code != 1054 || !strings.Contains(refusal.Message, "Unknown column 'kelvin'") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("the end of the context stops the statement", func(t *testing.T) {
		sleeping := func() bool { return strings.Contains(rig.Run("sqlbus", "sql", "SHOW PROCESSLIST"), "SLEEP(600)") }
		brief, cancel := context.WithCancel(ctx)
		failed := make(chan error)
		go func() { failed <- queryRow(brief, bus, "SELECT SLEEP(600)", nil, new(int)) }()
		rig.Eventually("the statement starting", sleeping)
		if cancel(); !errors.Is(<-failed, context.Canceled) {
			t.Error("the query did not end with its context")
		}
		rig.Eventually("the statement stopping", func() bool { return !sleeping() })
	})

	t.Run("the end of the context stops an answer that has begun", func(t *testing.T) {
		brief, cancel := context.WithCancel(ctx)
		rows := must(bus.Query(brief, "SELECT * FROM temperature"))
		for cancel(); rows.Next(); {
		}
		if !errors.Is(rows.Err(), context.Canceled) {
			t.Errorf("the answer ended with %v", rows.Err())
		}
	})

	for _, name := range []string{service.Query, service.Worker} {
		t.Run("the client outlives a killed "+name, func(t *testing.T) {
			rows := must(bus.Query(ctx, "SELECT * FROM temperature"))
			rig.Signal(name, syscall.SIGKILL)
			for rows.Next() {
			}
			if !errors.Is(rows.Err(), sqlbusrt.ErrNoService) {
				t.Errorf("the interrupted answer ended with %v", rows.Err())
			}
			rig.Eventually("an answer", func() bool { return queryRow(ctx, bus, "SELECT 1", nil, new(int)) == nil })
		})
	}
}
