package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// bulkRows are enough for LOAD DATA and for several groups.
const bulkRows = 1000

// insist stores samples as insert does, sifting after a refusal.
func (f *fixture) insist(table *Table, samples iter.Seq[*Sample]) (err error) {
	for _, sift := range []bool{false, true} {
		b := f.begin()
		b.Sift = sift
		if err = b.Load(table, samples); err == nil {
			err = b.Commit(b.from.Offset + 1)
		}
		if b.Rollback(); !errors.Is(err, ErrRefused) {
			break
		}
	}
	return err
}

// count stores the numbers from 1 to n in the table of one[int32].
func (f *fixture) count(table *Table, n int) error {
	values := make([]one[int32], n)
	for i := range values {
		values[i].V = int32(i + 1)
	}
	_, payloads := encode(f.t, values...)
	return f.insist(table, f.samples(payloads))
}

// guarded returns an empty table t, whose trigger notes each row in the table log and then runs body for the value 3.
func (f *fixture) guarded(when, body string) *Table {
	table := record[one[int32]](f, "t")
	f.run("CREATE TABLE log (v INT)")
	f.run("CREATE TABLE other (v TINYINT PRIMARY KEY, w INT NOT NULL DEFAULT 0 CHECK (w < 5))")
	f.run("INSERT INTO other (v) VALUES (1)")
	f.run("CREATE TRIGGER guard " + when + " INSERT ON t FOR EACH ROW BEGIN INSERT INTO log VALUES (NEW.v); " +
		"IF NEW.v = 3 THEN " + body + "; END IF; END")
	return table
}

func (f *fixture) retry(topic string) (stored, refused int64) {
	f.t.Helper()
	done, err := f.RetryRejected(f.t.Context(), topic)
	must(f.t, err)
	for _, count := range done.Stored {
		stored += count
	}
	return stored, done.Refused
}

func TestOnlyTheRefusedRowIsRejectedAndTriggersActOnce(t *testing.T) {
	for name, c := range map[string]struct{ when, body, change, error string }{
		"signal":          {body: "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'it''s no'", error: "it's no"},
		"after":           {when: "AFTER", body: "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'late'", error: "late"},
		"own number":      {body: "SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 1213, MESSAGE_TEXT = 'mine'", error: "mine"},
		"not found":       {body: "SIGNAL SQLSTATE '02000' SET MESSAGE_TEXT = 'none'", error: "none"},
		"after a warning": {body: "SIGNAL SQLSTATE '01000'; SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'é second'", error: "é second"},
		"no table":        {body: "INSERT INTO absent VALUES (1)", error: "absent"},
		"no column":       {body: "UPDATE other SET absent = 1", error: "absent"},
		"no procedure":    {body: "CALL absent()", error: "absent"},
		"other's key":     {body: "INSERT INTO other (v) VALUES (1)", error: "Duplicate"},
		"other's range":   {body: "INSERT INTO other (v) VALUES (1000)", error: "range"},
		"other's null":    {body: "INSERT INTO other VALUES (2, NULL), (3, NULL)", error: "null"},
		"other's check":   {body: "UPDATE other SET w = 9", error: "CONSTRAINT"},
		"new value":       {body: "SET NEW.v = 1e15", error: "range"},
		"truncation":      {body: "SET NEW.v = '1x'", error: "truncated"},
		"check":           {change: "ADD CONSTRAINT three CHECK (v <> 3)", error: "three"},
		"unique":          {change: "ADD twin INT AS (if(v = 3, 2, v)) STORED UNIQUE", error: "Duplicate"},
		"foreign key":     {change: "ADD parent TINYINT AS (if(v = 3, 2, 1)) STORED, ADD FOREIGN KEY (parent) REFERENCES other (v)", error: "foreign key"},
		"harmless":        {body: "SIGNAL SQLSTATE '01000'"},
		"harmless cast":   {body: "INSERT IGNORE INTO other (v) VALUES (1); SELECT v INTO @v FROM other WHERE FALSE"},
		"handled inside":  {body: "BEGIN DECLARE CONTINUE HANDLER FOR SQLEXCEPTION DO 0; INSERT INTO other (v) VALUES (1); END"},
	} {
		for _, n := range []int{5, bulkRows} {
			t.Run(fmt.Sprint(name, "/", n), func(t *testing.T) {
				f := newFixture(t)
				table := f.guarded(cmp.Or(c.when, "BEFORE"), cmp.Or(c.body, "DO 0"))
				if c.change != "" {
					f.run("ALTER TABLE t " + c.change)
				}
				must(t, f.count(table, n))
				stored, three := n, 1
				if c.error != "" {
					stored, three = n-1, 0
					f.expect("SELECT topic, table_name, data, _seq, _time, locate(lower("+literal(c.error)+"), lower(error)) > 0 FROM sqlbus_rejected",
						`t|t|{"v":3}|3|2023-11-14 22:13:20.123456|1`)
				}
				for _, name := range []string{"t", "log"} {
					f.expect("SELECT count(*), count(DISTINCT v), sum(v = 3) FROM "+name, fmt.Sprintf("%d|%[1]d|%d", stored, three))
				}
				f.expect("SELECT count(*), (SELECT position FROM sqlbus_positions) FROM sqlbus_rejected", fmt.Sprint(n-stored, "|2"))
			})
		}
	}
}

func TestNewColumnWithoutADefaultRejectsEveryRow(t *testing.T) {
	f := newFixture(t)
	table := record[one[int32]](f, "t")
	f.run("ALTER TABLE t ADD must INT NOT NULL")
	must(t, f.count(table, 5))
	f.expect("SELECT count(*), min(code) FROM sqlbus_rejected", "5|1364")
}

func TestDeadlockWhileSiftingKeepsNothing(t *testing.T) {
	f := newFixture(t)
	table := f.guarded("BEFORE", "SIGNAL SQLSTATE '45000'")
	f.run("CREATE TRIGGER wait AFTER INSERT ON t FOR EACH ROW IF NEW.v = 5 THEN UPDATE other SET w = 1; END IF")
	// The server gives up the transaction that has written less.
	f.run("START TRANSACTION")
	f.run("INSERT INTO log SELECT 0 FROM information_schema.collations a, (SELECT 1 UNION SELECT 2 UNION SELECT 3) b")
	f.run("UPDATE other SET w = 2")
	ended := make(chan error)
	go func() { ended <- f.count(table, 10) }()
	for f.run("SELECT count(*) FROM information_schema.innodb_trx WHERE trx_state = 'LOCK WAIT'").rows[0] == "0" {
		select {
		case err := <-ended:
			t.Fatalf("the batch did not wait: %v", err)
		case <-time.After(150 * time.Millisecond): // that table is a cache, renewed only after such a pause
		}
	}
	f.run("DELETE FROM t")
	if err := <-ended; !hasCode(err, 1213) {
		t.Errorf("got %v", err)
	}
	f.run("ROLLBACK")
	f.expect("SELECT count(*), (SELECT count(*) FROM log), (SELECT count(*) FROM sqlbus_rejected) FROM t", "0|0|0")
}

func TestMariaDBJudgesAWholeGroupInOneStatement(t *testing.T) {
	f := newFixture(t)
	table, b := f.guarded("BEFORE", "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = ''"), f.begin()
	if !strings.Contains(f.run("SELECT version()").rows[0], "MariaDB") {
		t.Skip("only MariaDB can")
	}
	_, payloads := encode(t, one[int32]{3}, one[int32]{1}, one[int32]{3})
	var rows [][]byte
	for sample := range f.samples(payloads) {
		rows = append(rows, b.appendRow(nil, table, sample))
	}
	verdicts := make([]*Error, len(rows))
	if judged, err := b.judgeInServer(table.target, rows, verdicts); judged != 3 || err != nil || verdicts[0] == nil || verdicts[1] != nil || verdicts[2] == nil {
		t.Errorf("judged %d: %v, %v", judged, verdicts, err)
	}
}

func TestRepeatedRowIsPassedOverWithoutSideEffects(t *testing.T) {
	f := newFixture(t)
	table := f.guarded("BEFORE", "DO 0")
	must(t, f.count(table, bulkRows))
	f.seq = 0
	must(t, f.count(table, bulkRows+1))
	f.expect("SELECT count(*), (SELECT count(*) FROM log), (SELECT count(*) FROM sqlbus_rejected) FROM t", "1001|1001|0")
}

func TestTroubleThatIsNotTheRowsRejectsNothing(t *testing.T) {
	for name, statements := range map[string][]string{
		"dropped table":  {"DROP TABLE t"},
		"dropped column": {"DROP TRIGGER guard", "ALTER TABLE t DROP v"},
		"narrowed":       {"ALTER TABLE t MODIFY v TINYINT"},
		"locked":         {"SET GLOBAL innodb_lock_wait_timeout = 1", "START TRANSACTION", "UPDATE other SET w = 2"},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "locked" && server.DSN != "" {
				t.Skip("an outside server keeps its own settings")
			}
			f := newFixture(t)
			table := f.guarded("BEFORE", "UPDATE other SET w = 1")
			for _, statement := range statements {
				f.run(statement)
			}
			f.db.SetMaxIdleConns(0) // a new connection takes the new setting
			if err := f.count(table, bulkRows); err == nil || errors.Is(err, ErrRefused) {
				t.Errorf("got %v", err)
			}
			if f.run("ROLLBACK"); name == "locked" {
				f.run("SET GLOBAL innodb_lock_wait_timeout = DEFAULT")
			}
			f.expect("SELECT count(*), (SELECT count(*) FROM log), (SELECT position FROM sqlbus_positions) FROM sqlbus_rejected", "0|0|1")
		})
	}
}

func TestRetriedRowsAreExactlyWhatWouldHaveBeenStored(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		values := []everything{
			{On: true, Low: math.MinInt64, High: math.MaxUint64, Ratio: 1e-30, Note: "'); --\t\n\r\\N\x00 \"é😀\u2028 ", Data: everyByte(), List: []int32{1, -2}},
			{Ratio: float32(math.NaN()), Note: "a\xff", At: time.Unix(-1, 5000)},
			{Note: `\N`, Data: bytes.Repeat(everyByte(), 1024)},
		}
		record(f, "direct", values...)
		layout, payloads := encode(t, values...)
		table := f.table("later", layout)
		f.run("CREATE TRIGGER refuse BEFORE INSERT ON later FOR EACH ROW SIGNAL SQLSTATE '45000'")
		f.seq = 0
		must(t, f.insist(table, f.samples(payloads)))
		f.expect("SELECT json_valid(data), json_extract(data, '$.high'), json_unquote(json_extract(data, '$.note')) FROM sqlbus_rejected WHERE _seq = 1",
			"1|18446744073709551615|"+values[0].Note)
		// A further row that stays refused has the others tried one by one.
		f.run("DROP TRIGGER refuse")
		f.run("CREATE TRIGGER refuse BEFORE INSERT ON later FOR EACH ROW IF NEW._seq = 4 THEN SIGNAL SQLSTATE '45000'; END IF")
		must(t, f.insist(table, f.samples(payloads[:1])))
		if stored, refused := f.retry("later"); stored != 3 || refused != 1 {
			t.Errorf("%d stored and %d refused", stored, refused)
		}
		if !slices.Equal(f.run("SELECT * FROM later").rows, f.run("SELECT * FROM direct").rows) {
			t.Error("the rows differ")
		}
		f.expect("SELECT _seq FROM sqlbus_rejected", "4")
	})
}

func TestRowBeyondOnePacketIsRejectedAndRetried(t *testing.T) {
	for guard, removal := range map[string]string{
		"ALTER TABLE t ADD CONSTRAINT short CHECK (length(v) < 250000)":                                                       "ALTER TABLE t DROP CONSTRAINT short",
		"CREATE TRIGGER short BEFORE INSERT ON t FOR EACH ROW IF length(NEW.v) > 250000 THEN SIGNAL SQLSTATE '45000'; END IF": "DROP TRIGGER short",
	} {
		bothWays(t, func(t *testing.T, f *fixture) {
			if f.packetSize = 100_000; f.noInfile.Load() {
				f.packetSize = 400_000
			}
			layout, payloads := encode(t, one[[]byte]{V: []byte{1}}, one[[]byte]{make([]byte, 300_000)}, one[[]byte]{make([]byte, 200_000)})
			table := f.table("t", layout)
			f.run(guard)
			must(t, f.insist(table, f.samples(payloads)))
			f.expect("SELECT length(v) FROM t", "1", "200000")
			if f.noInfile.Load() {
				return // as hex, the refused row does not fit a packet
			}
			f.retry("")
			f.run(removal)
			f.retry("")
			f.expect("SELECT length(v) FROM t", "1", "300000", "200000")
		})
	}
}

func TestRetryKeepsWhatIsRefusedAgainWithItsNewError(t *testing.T) {
	f := newFixture(t)
	table, other := record[one[int32]](f, "t"), record[one[int32]](f, "u")
	f.run("ALTER TABLE t ADD CONSTRAINT first CHECK (v < 0)")
	f.run("ALTER TABLE u ADD CONSTRAINT never CHECK (v < 0)")
	must(t, cmp.Or(f.count(table, 6), f.count(other, 2)))
	f.run("ALTER TABLE t DROP CONSTRAINT first, ADD CONSTRAINT second CHECK (v < 3)")
	f.run(`UPDATE sqlbus_rejected SET data = CASE _seq WHEN 5 THEN '{"v": -5}' WHEN 6 THEN '[' ELSE data END`)
	if stored, refused := f.retry("t"); stored != 3 || refused != 3 {
		t.Errorf("%d stored and %d refused", stored, refused)
	}
	f.expect("SELECT v FROM t", "1", "2", "-5")
	all, err := f.Rejections(t.Context(), "")
	must(t, err)
	for i, want := range []string{"t 2 second", "t 1 JSON", "u 2 never"} {
		if words := strings.Fields(want); len(all) != 3 || all[i].Topic != words[0] || fmt.Sprint(all[i].Count) != words[1] || !strings.Contains(all[i].Error, words[2]) {
			t.Fatalf("got %v", all)
		}
	}
	if dropped, err := f.DropRejected(t.Context(), "t"); dropped != 3 || err != nil {
		t.Errorf("dropped %d: %v", dropped, err)
	}
	f.expect("SELECT DISTINCT topic FROM sqlbus_rejected", "u")
	if _, err := f.RetryRejected(t.Context(), "t' OR '1"); err == nil || !strings.Contains(err.Error(), "no topic") {
		t.Errorf("got %v", err)
	}
}

func TestRetriedRowsReachTheRollups(t *testing.T) {
	f := newFixture(t)
	table := record[one[int32]](f, "t")
	f.run("ALTER TABLE t ADD CONSTRAINT small CHECK (v < 3)")
	r := f.rolledUp("t")
	must(t, f.count(table, 5))
	r.settle()
	f.expect("SELECT _count FROM t_1m", "2")
	f.run("ALTER TABLE t DROP CONSTRAINT small")
	f.retry("t")
	r.settle()
	f.expect("SELECT _count FROM t_1m", "5")
}

func TestRetriesBesideEachOtherAndALoadStoreEachRowOnce(t *testing.T) {
	f := newFixture(t)
	table := f.guarded("AFTER", "DO 0")
	f.run("ALTER TABLE t ADD CONSTRAINT never CHECK (v < 0)")
	must(t, f.count(table, 5*bulkRows))
	f.run("ALTER TABLE t DROP CONSTRAINT never")
	var retries sync.WaitGroup
	var done [3]Retried
	var errs [3]error
	for i := range done {
		retries.Go(func() { done[i], errs[i] = f.RetryRejected(t.Context(), "") })
	}
	for range 5 {
		must(t, f.count(table, bulkRows))
	}
	retries.Wait()
	must(t, errors.Join(errs[:]...))
	if stored := done[0].Stored["t"] + done[1].Stored["t"] + done[2].Stored["t"]; stored != 5*bulkRows {
		t.Errorf("the retries stored %d", stored)
	}
	f.expect("SELECT count(*), (SELECT count(*) FROM log), (SELECT count(*) FROM sqlbus_rejected) FROM t", "10000|10000|0")
}

// BenchmarkSift stores 100,000 rows under a trigger that refuses one in so many, in batches of insert's size.
func BenchmarkSift(b *testing.B) {
	const total, batchRows = 100_000, 4000
	for _, every := range []int{0, 100_000, 100, 1} {
		b.Run(fmt.Sprint("refused=1in", every), func(b *testing.B) {
			f := newFixture(b)
			layout, payloads := encode(b, make([]one[int32], total)...)
			table := f.table("t", layout)
			f.run(fmt.Sprintf("CREATE TRIGGER refuse BEFORE INSERT ON t FOR EACH ROW IF NEW._seq %% %d = 0 THEN SIGNAL SQLSTATE '45000'; END IF", cmp.Or(every, math.MaxInt32)))
			for b.Loop() {
				if every == 0 {
					f.load(table, f.samples(payloads))
					continue
				}
				for part := range slices.Chunk(payloads, batchRows) {
					if every > batchRows {
						must(b, f.insist(table, f.samples(part)))
						continue
					}
					batch := f.begin()
					batch.Sift = true
					must(b, cmp.Or(batch.Load(table, f.samples(part)), batch.Commit(batch.from.Offset+1)))
				}
			}
			b.ReportMetric(float64(b.N*total)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

func TestSignalIsNotTakenForABanOnLoadData(t *testing.T) {
	const rows = 5 * bulkRows // several chunks
	f := newFixture(t)
	table := f.guarded("BEFORE", fmt.Sprint("SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = ", codeCommandNotAllowed))
	must(t, f.count(table, rows))
	f.expect("SELECT count(*), (SELECT count(*) FROM sqlbus_rejected) FROM t", fmt.Sprint(rows-1, "|1"))
}
