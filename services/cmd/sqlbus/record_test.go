package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestMain(m *testing.M) { rigtest.Main(m) }

const machineQuery = "SELECT count(*), round(avg(value), 4), count(DISTINCT _time) FROM machine"

func recordMachine(t *testing.T, publisher *rigtest.Rig) {
	publisher.Run("sqlbus", "pub", "machine", rigtest.PublicFile(t, "csv/nab_machine_temperature.csv"))
	publisher.Expect(machineQuery, "22695,85.9265,22683")
}

func numberedRows(count int) string {
	var text strings.Builder
	text.WriteString("n\n")
	for i := range count {
		fmt.Fprintln(&text, i+1)
	}
	return text.String()
}

// subtests returns a t.Run for tests that share a recorder.
func subtests(t *testing.T, rig *rigtest.Rig) func(string, func(*testing.T, *rigtest.Rig)) {
	return func(name string, test func(*testing.T, *rigtest.Rig)) {
		t.Run(name, func(t *testing.T) {
			own := rig.With()
			own.T = t
			test(t, own)
		})
	}
}

func TestFromFileToAnswer(t *testing.T) {
	rig := rigtest.New(t)
	up := rig.Up("")
	run := subtests(t, rig)

	run("real data", recordMachine)

	run("times, keys and JSON", func(_ *testing.T, rig *rigtest.Rig) {
		rig.Pipe(`{"at":"2026-01-02 03:04:05.5","probe":1,"note":"a"}`+"\n"+`{"at":"2026-01-02 03:04:05.5","probe":1,"note":"b"}`+"\n",
			"sqlbus", "pub", "rig/notes", "--key", "probe", "--time", "at")
		rig.Expect("SELECT note, _time, _time_ns, _seq, _rx_ns > _time_ns FROM rig_notes ORDER BY _seq",
			"a,2026-01-02 03:04:05.500000,1767323045500000000,1,1\nb,2026-01-02 03:04:05.500000,1767323045500000000,2,1")
		if topics := rig.Run("sqlbus", "topics", "--format", "csv"); !strings.Contains(topics, "rig/notes,,0,0,rig_notes\n") || strings.Contains(topics, "sqlbus/") {
			rig.T.Errorf("topics:\n%s", topics)
		}
	})

	run("an endless pipe whose type widens", func(_ *testing.T, rig *rigtest.Rig) {
		sub := rig.Start("sqlbus", "sub", "level", "--format", "jsonl")
		rig.Eventually("the subscriber", func() bool { return strings.Contains(rig.Run("sqlbus", "topics", "--format", "csv"), "level,,0,1,") })
		pub := rig.Start("sqlbus", "pub", "level")
		for _, line := range []string{`{"metres":1}`, `{"metres":2.5}`} {
			_, err := io.WriteString(pub.Stdin, line+"\n")
			rig.Must(err)
			sub.Await(strings.TrimSuffix(line, "}"))
		}
		rig.Must(pub.Stdin.Close())
		pub.Output()
		rig.Expect("SELECT sum(metres) FROM level", "3.5")
	})

	run("a subscriber gets a whole file", func(t *testing.T, rig *rigtest.Rig) {
		sub := rig.Start("sqlbus", "sub", "many", "--count", "300000", "--format", "csv")
		rig.Eventually("the subscriber", func() bool { return strings.Contains(rig.Run("sqlbus", "topics", "--format", "csv"), "many,,0,1,") })
		rig.Run("sqlbus", "pub", "many", rig.File("many.csv", numberedRows(300000)))
		if lines := strings.Split(sub.Output(), "\n"); len(lines) != 300002 || !strings.HasPrefix(lines[300000], "300000,") {
			t.Errorf("%d lines, the last %q", len(lines), lines[len(lines)-2])
		}
	})

	run("the administrator's SQL", func(_ *testing.T, rig *rigtest.Rig) {
		rig.Pipe("-- a comment;\nCREATE TABLE sums (total INT);\nINSERT INTO sums\n VALUES (0);\nCREATE TABLE parts (n INT);\nDELIMITER //\n"+
			"CREATE TRIGGER adds AFTER INSERT ON parts FOR EACH ROW BEGIN\n UPDATE sums SET total = total + NEW.n;\nEND//\n", "sqlbus", "sql")
		rig.Run("sqlbus", "sql", "INSERT INTO parts VALUES (2), (3)")
		rig.Expect("SELECT total FROM sums", "5")
	})

	run("the examples", func(t *testing.T, rig *rigtest.Rig) {
		sensor := rig.Start("sensor")
		rig.Eventually("the table", func() bool { return strings.Contains(rig.Run("sqlbus", "topics", "--format", "csv"), ",temperature\n") })
		rig.Eventually("an answer", func() bool { return strings.Contains(rig.Run("client"), "last second: probe 3") })
		rig.Must(sensor.Stop())
	})

	run("mistakes", func(_ *testing.T, rig *rigtest.Rig) {
		rig.Refuses([]string{"sqlbus", "up"}, "already running")
		rig.Refuses([]string{"sqlbus", "pub", "bad", rig.File("bad.csv", "a,b\n1,2\n3,4,5\n")}, "3")
		rig.Refuses([]string{"sqlbus", "pub", "bad", rig.File("old.csv", "date,v\n2024-01-01,1\n1969-07-20,2\n")}, "line 3", "--time none")
		rig.Expect("SELECT count(*) FROM sqlbus_topics WHERE topic = 'bad'", "0")
		rig.Refuses([]string{"sqlbus", "query", "SELEC 1"}, "SELEC")
		rig.Refuses([]string{"sqlbus", "status", "--config", rig.File("typo.toml", "[bus]\ndomian = 1\n")}, "typo.toml", "domian")
	})

	rig.Expect("SELECT count(*) FROM sqlbus_gaps", "0")
	if status := rig.Run("sqlbus", "status", "--format", "jsonl"); !strings.Contains(status, `"port":"udp","stamp":"socket"`) {
		t.Errorf("status:\n%s", status)
	}
	rig.Must(up.Stop())
	rig.Refuses([]string{"sqlbus", "status"}, "nothing is running")
	rig.Up("")
	rig.Expect("SELECT count(*), sum(n) FROM many", "300000,45000150000")
}

func TestWithoutARecorder(t *testing.T) {
	t.Parallel()
	rig := rigtest.New(t)
	rig.Refuses([]string{"sqlbus", "query", "SELECT 1"}, "no query service", "sqlbus up")
	rig.Refuses([]string{"sqlbus", "pub", "t", rig.File("t.csv", numberedRows(1))}, "no recorder", "0 rows were recorded")
}

func TestJournalStaysWithinItsSize(t *testing.T) {
	rig := rigtest.New(t)
	rig.Up("[journal]\nmax_size = '1MiB'\n[ingest]\nring = '1MiB'\n")
	pub := rig.Start("sqlbus", "pub", "many", rig.File("many.csv", numberedRows(300000)))
	var largest int64
	rig.Eventually("the end of pub", func() bool {
		segments, _ := filepath.Glob(filepath.Join(rig.Dir, "journal/shards/*/*.seg"))
		var size int64
		for _, segment := range segments {
			if info, err := os.Stat(segment); err == nil {
				size += info.Size()
			}
		}
		largest = max(largest, size)
		return pub.Ended()
	})
	pub.Output()
	if rig.Expect("SELECT count(*), sum(n) FROM many", "300000,45000150000"); largest == 0 || largest > 1<<20+64<<10 {
		t.Errorf("the journal reached %d bytes", largest)
	}
}
