package store

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
)

// numberAll numbers what is committed, and returns each event as "id topic json".
func (f *fixture) numberAll() (events []string) {
	f.t.Helper()
	for more := true; more; {
		n, err := f.NumberEvents(f.t.Context())
		must(f.t, err)
		for _, e := range n.Events {
			events = append(events, fmt.Sprintf("%d %s %s", e.ID, e.Topic, e.JSON))
		}
		more = n.More
	}
	return events
}

func (f *fixture) expectEvents(want ...string) {
	f.t.Helper()
	if got := f.numberAll(); !slices.Equal(got, want) {
		f.t.Errorf("events %q, want %q", got, want)
	}
}

// otherSession returns a fixture with a connection of its own for run.
func (f *fixture) otherSession() *fixture {
	f.t.Helper()
	session, err := f.Admin(f.t.Context())
	must(f.t, err)
	f.t.Cleanup(func() { _ = session.Close() })
	return &fixture{Store: f.Store, t: f.t, admin: session}
}

func TestEventsGetIDsInCommitOrder(t *testing.T) {
	f := newFixture(t)
	slow, undone := f.otherSession(), f.otherSession()
	slow.run("BEGIN")
	slow.run("CALL sqlbus_emit('slow', '1')")
	f.run("CALL sqlbus_emit('quick', '2')")
	undone.run("BEGIN")
	undone.run("CALL sqlbus_emit('undone', '3')")
	f.run(`CALL sqlbus_emit('é ', JSON_OBJECT('a', '🙂'))`)
	f.expectEvents("1 quick 2", `2 é  {"a": "🙂"}`)

	// Opening again must not wait for the transactions that have used the procedure.
	again, err := Open(t.Context(), f.target)
	must(t, err)
	must(t, again.Close())

	undone.run("ROLLBACK")
	slow.run("COMMIT")
	f.expectEvents("3 slow 1")
	f.expect("SELECT count(*) FROM sqlbus_outbox", "0")
	for topic, want := range map[string]int{"": 3, "é ": 1, "é": 0, "QUICK": 0, "\xff": 0} {
		if events, reached, err := f.Events(t.Context(), topic, 0, 3); len(events) != want || reached != 3 || err != nil {
			t.Errorf("topic %q has %d events up to %d, %v", topic, len(events), reached, err)
		}
	}
	f.run("TRUNCATE sqlbus_events")
	f.run("CALL sqlbus_emit('next', 'null')")
	f.expectEvents("4 next null")
}

func TestOpenBatchHoldsUpNoEvents(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		layout, payloads := encode(t, make([]one[int32], 3000)...)
		table := f.table("loud", layout)
		f.run("CREATE TRIGGER tell AFTER INSERT ON loud FOR EACH ROW CALL sqlbus_emit('row', NEW._seq)")
		f.load(table, f.samples(payloads))
		open := f.begin()
		must(t, open.Load(table, f.samples(payloads)))
		must(t, open.flush())
		f.run("CALL sqlbus_emit('hand', '0')")
		if got := f.numberAll(); len(got) != 3001 || got[2999] != "3000 row 3000" || got[3000] != "3001 hand 0" {
			t.Fatalf("%d events, ending in %q", len(got), got[max(len(got)-2, 0):])
		}
		open.Rollback()
		f.expectEvents()
	})
}

func TestEmitRefusesBadArguments(t *testing.T) {
	f := newFixture(t)
	f.run("CREATE TABLE calls (topic LONGBLOB, payload LONGBLOB)")
	f.run("CREATE TRIGGER tell AFTER INSERT ON calls FOR EACH ROW CALL sqlbus_emit(NEW.topic, NEW.payload)")
	f.run("SET sql_mode = ''")
	for arguments, want := range map[string]string{
		"'', '1'": "1 to 255 bytes", "NULL, '1'": "1 to 255 bytes", "repeat('é', 128), '1'": "1 to 255 bytes",
		"concat('a', repeat(' ', 255)), '1'": "1 to 255 bytes", "'sqlbus/alarm', '1'": "reserved",
		"'a', NULL": "not valid JSON", "'a', ''": "not valid JSON", "'a', '{'": "not valid JSON", "'a', 'word'": "not valid JSON",
		"'a', '[1.]'": "not valid JSON", `'a', '"\\x"'`: "not valid JSON",
		"'a', concat('1', repeat(' ', 1048576))": "larger than 1 MiB",
		"x'61ff', '1'":                           "UTF-8", "'a', x'2261ff22'": "UTF-8",
	} {
		for _, statement := range []string{"CALL sqlbus_emit(%s)", "INSERT IGNORE INTO calls VALUES (%s)"} {
			statement = fmt.Sprintf(statement, arguments)
			if _, err := f.admin.Run(t.Context(), statement, new(result)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v, want %q", statement, err, want)
			}
		}
	}

}

func TestEventsAreNotPublishedUnlessCommitted(t *testing.T) {
	f := newFixture(t)
	f.run("CALL sqlbus_emit('a', '1')")
	f.run("CREATE TRIGGER fail BEFORE DELETE ON sqlbus_outbox FOR EACH ROW SIGNAL SQLSTATE '45000'")
	if _, err := f.NumberEvents(t.Context()); err == nil {
		t.Error("an error late in the script was missed")
	}
	f.run("DROP TRIGGER fail")
	f.expectEvents("1 a 1")
}

func TestReaderCannotEmit(t *testing.T) {
	f := newFixture(t)
	owner, err := f.target.config()
	must(t, err)
	account, err := readAccount(f.target.Dir, owner)
	must(t, err)
	must(t, createAccount(t.Context(), owner, account))
	db, err := openPool(account)
	must(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "SELECT * FROM sqlbus_events")
	must(t, err)
	for _, statement := range []string{"CALL sqlbus_emit('a', '1')", "INSERT INTO sqlbus_outbox (topic, time, payload) VALUES ('a', now(), '1')"} {
		if _, err := db.ExecContext(t.Context(), statement); err == nil || !strings.Contains(err.Error(), "denied") {
			t.Errorf("%s: %v", statement, err)
		}
	}
}

func TestTwoRelaysNumberEachEventOnce(t *testing.T) {
	f := newFixture(t)
	const count = 400
	var relays sync.WaitGroup
	for relay := range 2 {
		relays.Go(func() {
			for i := relay; i < count; i += 2 {
				_, err := f.db.ExecContext(t.Context(), "CALL sqlbus_emit('n', ?)", i)
				if err == nil {
					_, err = f.NumberEvents(t.Context())
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	relays.Wait()
	f.numberAll()
	f.expect("SELECT count(*), count(DISTINCT payload), max(id) FROM sqlbus_events", "400|400|400")
}

// logged collects what is logged until the test ends.
func logged(t *testing.T) *bytes.Buffer {
	var log bytes.Buffer
	before := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	t.Cleanup(func() { slog.SetDefault(before) })
	return &log
}

func TestAccountWithoutCreateRoutineStillRecords(t *testing.T) {
	f := newFixture(t)
	f.run("DROP PROCEDURE sqlbus_emit")
	config := f.config.Clone()
	config.User, config.Passwd = "plain_"+rand.Text()[:8], rand.Text()+"-aZ9"
	user := config.User + "@localhost"
	f.run("CREATE USER " + user + " IDENTIFIED BY '" + config.Passwd + "'")
	defer f.run("DROP USER " + user)
	f.run("GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER ON " + config.DBName + ".* TO " + user)

	log := logged(t)
	plain, err := Open(t.Context(), Target{Dir: f.target.Dir, DSN: config.FormatDSN()})
	must(t, err)
	defer plain.Close()
	if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), "CREATE ROUTINE") {
		t.Errorf("logged %q", log)
	}
	limited := &fixture{Store: plain, t: t}
	record(limited, "plain", one[int32]{7})
	limited.expectEvents()

	rolled := limited.rolledUp("plain")
	rolled.settle()
	_, err = rolled.Index(t.Context(), "plain", "v", func() {})
	must(t, err)
	rolled.trimAll(Dusk)
	f.expect("SELECT v_max, (SELECT count(*) FROM plain) FROM plain_1m", "7|0")
}
