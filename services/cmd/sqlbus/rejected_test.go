package main

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/services/latest"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

func TestRowsThatATriggerRefusesAreKeptAndRetried(t *testing.T) {
	rig := rigtest.New(t)
	rig.Up("")
	c := newCounter(rig)
	c.write(1, 0)
	rig.Must(c.FlushVisible(t.Context()))
	refuse := func(condition, message string) {
		rig.Run("sqlbus", "sql", "DROP TRIGGER IF EXISTS refuse")
		rig.Run("sqlbus", "sql", "CREATE TRIGGER refuse BEFORE INSERT ON counted FOR EACH ROW "+
			"IF "+condition+" THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = '"+message+"'; END IF")
	}
	refuse("NEW.n % 100 = 0", "round")
	c.write(10000, 16)
	rig.Signal(service.Insert, syscall.SIGKILL)
	c.write(9999, 16)
	rig.Must(c.Flush(t.Context()))
	const split = "SELECT count(*), (SELECT count(*) FROM sqlbus_rejected) FROM counted"
	rig.Eventually("every row in one of two tables", func() bool { return rig.Query(split) == "19800,200" })

	status := rig.Start("sqlbus", "status", "topics", "--format", "jsonl")
	if out := status.Output(); !strings.Contains(out, `"rejected":200`) || !strings.Contains(status.Stderr(), "sqlbus rejected retry") {
		t.Errorf("status:\n%s%s", out, status.Stderr())
	}
	refuse("NEW.n = 100", "still")
	rig.Refuses([]string{"sqlbus", "rejected", "retry"}, "stored 199 rows", "1 row refused again")
	if list := rig.Run("sqlbus", "rejected", "counted", "--format", "csv"); !strings.Contains(list, "\ncounted,counted,1,") || !strings.HasSuffix(list, ",1644,still\n") {
		t.Errorf("the list:\n%s", list)
	}
	rig.Refuses([]string{"sqlbus", "rejected", "drop", "absent"}, `no topic "absent"`)
	rig.Refuses([]string{"sqlbus", "rejected", "drop", ""}, "empty")
	rig.Run("sqlbus", "rejected", "drop", "counted")
	rig.Expect(split, "19999,0")
	rig.Run("sqlbus", "rejected", "retry")
}

func TestNewestSampleLeavesOutRejectedRowsAndOutlastsRestarts(t *testing.T) {
	type reading struct {
		Probe int32 `sqlbus:"key"`
		V     int32
	}
	rig := rigtest.New(t)
	rig.Up("")
	w, err := sqlbusrt.NewWriter[reading](rig.Connect(), "t")
	rig.Must(err)
	write := func(probe, v int32) { rig.Must(errors.Join(w.Write(reading{probe, v}), w.FlushVisible(t.Context()))) }
	client := latest.NewClient(state.Dir(rig.Dir))
	defer client.Close()
	expect := func(probe, want int) {
		t.Helper()
		answer, err := client.Ask(t.Context(), "t", []string{fmt.Sprint(probe)})
		if err != nil || answer.Cells == nil || string(answer.Cells[1]) != fmt.Sprint(want) {
			t.Fatalf("got %v and %v, want %d", answer, err, want)
		}
	}
	write(1, 10)
	expect(1, 10)
	rig.Run("sqlbus", "sql", "ALTER TABLE t ADD CONSTRAINT small CHECK (v < 100)")
	write(1, 11)
	write(1, 100)
	expect(1, 11)
	rig.Run("sqlbus", "sql", "ALTER TABLE t DROP CONSTRAINT small")
	rig.Run("sqlbus", "rejected", "retry", "t")
	expect(1, 100)

	killed := rig.PID(service.Insert)
	rig.Signal(service.Insert, syscall.SIGKILL)
	rig.Eventually("another insert", func() bool { pid := rig.PID(service.Insert); return pid != 0 && pid != killed })
	expect(1, 100)
	write(1, 12)
	expect(1, 12)
	rig.Run("sqlbus", "sql", "DELETE FROM t WHERE v = 12")
	expect(1, 100)

	if _, err := client.Ask(t.Context(), "absent", nil); !errors.As(err, new(latest.Refusal)) || !strings.Contains(err.Error(), `no topic "absent"`) {
		t.Errorf("got %v", err)
	}
}
