package store

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestBatchThatIsSentAgainChangesNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		layout, payloads := encode(t, one[int32]{1}, one[int32]{2})
		table, samples := f.table("t", layout), f.samples(payloads)
		for _, step := range []struct {
			from, to int64
			want     error
		}{{5, 10, ErrMoved}, {0, 10, nil}, {0, 10, ErrMoved}, {10, 10, nil}, {10, 20, nil}, {10, 20, ErrMoved}} {
			b, err := f.Begin(t.Context(), Position{"insert", "shard", step.from})
			must(t, err)
			b.Sift = true
			must(t, errors.Join(b.Load(table, samples), b.Gap(Gap{Topic: "t", Cause: "overflow"})))
			if err := b.Commit(step.to); !errors.Is(err, step.want) {
				t.Errorf("from %d to %d: got %v, want %v", step.from, step.to, err, step.want)
			}
		}
		f.expect("SELECT count(*), (SELECT count(*) FROM sqlbus_gaps), (SELECT position FROM sqlbus_positions) FROM t", "2|3|20")
	})
}

func TestSmallBatchIsHeldBackByAMovedPosition(t *testing.T) {
	f := newFixture(t)
	table := record(f, "t", one[int32]{1})
	_, payloads := encode(t, one[int32]{2})
	for _, from := range []Position{{"insert", "shard", 0}, {"insert", "shard", 7}, {"insert", "it's\\", 1}} {
		b, err := f.Begin(t.Context(), from)
		must(t, err)
		if err := cmp.Or(b.Load(table, f.samples(payloads)), b.Commit(9)); !errors.Is(err, ErrMoved) {
			t.Errorf("from %v: got %v", from, err)
		}
	}
	f.expect("SELECT v, position FROM t, sqlbus_positions", "1|1")
}

func TestRollbackKeepsNothing(t *testing.T) {
	f := newFixture(t)
	layout, payloads := encode(t, make([]one[int32], bulkRows)...)
	table, b := f.table("t", layout), f.begin()
	must(t, b.Load(table, f.samples(payloads)))
	b.Rollback()
	f.expect("SELECT count(*) FROM t", "0")
}

func TestValueThatTheServerWouldChangeFailsTheLoad(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		table := record(f, "t", one[int32]{1})
		for change, value := range map[string]int32{"MODIFY v TINYINT": 1000, "ADD UNIQUE (v)": 1} {
			f.run("ALTER TABLE t " + change)
			_, payloads := encode(t, one[int32]{value})
			b := f.begin()
			if err := cmp.Or(b.Load(table, f.samples(payloads)), b.Commit(2)); !errors.Is(err, ErrRefused) {
				t.Errorf("%d after %s gave %v", value, change, err)
			}
			b.Rollback()
		}
	})
}

func TestUndecodableSamplesAreSetAsideAndGapsAreCounted(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		layout, good := encode(t, one[int32]{1}, one[int32]{4})
		table, b := f.table("t", layout), f.begin()
		must(t, b.Load(table, f.samples([][]byte{good[0], {0, 1, 0, 0, '\t'}, nil, good[1]})))
		for i := range int64(5000) {
			must(t, b.Gap(Gap{Topic: "it's\t\xff", First: 10 * i, Last: 10*i + 2, Cause: "overflow"}))
		}
		must(t, b.Commit(1))

		f.expect("SELECT v FROM t ORDER BY _seq", "1", "4")
		f.expect("SELECT topic, _seq, hex(_payload), error <> '' FROM sqlbus_undecoded", "t|2|0001000009|1", "t|3||1")
		f.expect("SELECT writer, first_seq, last_seq, count, time FROM sqlbus_gaps WHERE topic = 't'",
			"ab000000000000000000000000000001|2|3|2|2023-11-14 22:13:20.123456")
		losses, err := f.Losses(t.Context())
		must(t, err)
		if want := []Loss{{"it's\t\uFFFD", "overflow", 15000}, {"t", "undecodable", 2}}; !slices.Equal(losses, want) {
			t.Errorf("got %v, want %v", losses, want)
		}
	})
}

func TestServerThatRefusesLoadDataGetsInserts(t *testing.T) {
	f := newFixture(t)
	if server.DSN == "" { // an outside server keeps its own setting
		f.run("SET GLOBAL local_infile = 0")
		defer f.run("SET GLOBAL local_infile = 1")
	}
	record(f, "t", make([]one[int32], 20_000)...)
	f.expect("SELECT count(*) FROM t", "20000")
	if allowed := f.run("SELECT @@local_infile + 0").rows[0] == "1"; f.noInfile.Load() == allowed {
		t.Errorf("local_infile is %v and so is the use of INSERT", allowed)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	f := newFixture(t)
	f.run("UPDATE sqlbus_meta SET value = value + 1")
	if _, err := Open(t.Context(), f.target); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkLoad stores batches of 50,000 rows, by turns through a Batch and by BareLoad.
func BenchmarkLoad(b *testing.B) {
	type reading struct {
		Probe   int32
		Celsius float64
	}
	readings := make([]reading, 50_000)
	for i := range readings {
		readings[i] = reading{int32(i % 16), 20 + float64(i)/7}
	}
	f := newFixture(b)
	layout, payloads := encode(b, readings...)
	table := f.table("t", layout)
	var ours, bare time.Duration
	for b.Loop() {
		start := time.Now()
		f.load(table, f.samples(payloads))
		ours += time.Since(start)
		took, err := f.BareLoad(b.Context(), table, f.samples(payloads))
		must(b, err)
		bare += took
	}
	b.ReportMetric(float64(b.N*len(readings))/ours.Seconds(), "rows/s")
	b.ReportMetric(bare.Seconds()/ours.Seconds(), "of-bare")
}

// BenchmarkOneRow commits one row, by turns through a Batch and by a bare INSERT.
func BenchmarkOneRow(b *testing.B) {
	f := newFixture(b)
	layout, payloads := encode(b, one[int32]{1})
	table := f.table("t", layout)
	f.run("CREATE TABLE bare (v INT)")
	var ours, bare time.Duration
	for offset := int64(0); b.Loop(); offset++ {
		start := time.Now()
		batch, err := f.Begin(b.Context(), Position{"insert", "shard", offset})
		must(b, err)
		must(b, cmp.Or(batch.Load(table, f.samples(payloads)), batch.Commit(offset+1)))
		between := time.Now()
		_, err = f.db.ExecContext(b.Context(), "INSERT INTO bare VALUES (1)")
		must(b, err)
		ours, bare = ours+between.Sub(start), bare+time.Since(between)
	}
	b.ReportMetric(float64(ours.Microseconds())/float64(b.N), "µs/batch")
	b.ReportMetric(ours.Seconds()/bare.Seconds(), "x-bare")
}
