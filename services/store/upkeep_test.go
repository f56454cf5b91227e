package store

import (
	"errors"
	"testing"
	"time"
)

func TestTrimSparesWhatIsNotSummedUpOrCommitted(t *testing.T) {
	f := newFixture(t)
	at := func(seconds ...int64) (times []time.Time) {
		for _, second := range seconds {
			times = append(times, time.Unix(second, 0))
		}
		return times
	}
	recordAt(f, "t", at(10, 20, 30), one[int32]{1}, one[int32]{2}, one[int32]{3})
	r := f.rolledUp("t")
	r.trimAll(Dusk)
	f.expect("SELECT count(*) FROM t", "3")

	r.settle()
	recordAt(f, "t", at(20), one[int32]{4})
	r.trimAll(Dusk)
	f.expect("SELECT v FROM t ORDER BY v", "2", "4")

	r.settle()
	layout, payloads := encode(t, one[int32]{5})
	table := f.table("t", layout)
	open := f.begin()
	must(t, open.Load(table, f.samples(payloads)))
	must(t, open.flush())
	r.trimAll(Dusk)
	must(t, open.Commit(open.from.Offset+1))
	r.settle()
	r.trimAll(Dusk)
	f.expect("SELECT sum(_count), max(v_max), (SELECT count(*) FROM t) FROM t_1s", "5|5|0")
}

func TestIndexGivesWayToInserts(t *testing.T) {
	f := newFixture(t)
	table := record(f, "t", earlyReading{Site: "a"})
	keeper := f.rolledUp("t").Keeper
	reader := f.otherSession()
	reader.run("BEGIN")
	reader.run("SELECT * FROM t")

	begun, ended := make(chan struct{}, 1000), make(chan error)
	go func() {
		_, err := keeper.Index(t.Context(), "t", "Site", func() { begun <- struct{}{} })
		ended <- err
	}()
	<-begun
	_, payloads := encode(t, earlyReading{Site: "b"})
	start := time.Now()
	f.load(table, f.samples(payloads))
	t.Log("the insert took", time.Since(start))
	if err := <-ended; !errors.Is(err, ErrBusy) {
		t.Errorf("behind a reader: %v", err)
	}

	reader.run("COMMIT")
	for _, c := range []struct {
		column string
		built  bool
		err    error
	}{{"site", true, nil}, {"site", false, nil}, {"n", true, nil}, {"_time", false, nil}, {"nothing", false, ErrNoColumn}} {
		if built, err := keeper.Index(t.Context(), "t", c.column, func() {}); built != c.built || !errors.Is(err, c.err) {
			t.Errorf("column %s: built %v, %v", c.column, built, err)
		}
	}
	f.expect("SELECT count(DISTINCT index_name) FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = 't'", "3")

	if f.isMariaDB {
		if widened := record(f, "t", struct{ N string }{"text"}); widened.Name != "t" {
			t.Errorf("text for an indexed number went to %s", widened.Name)
		}
	}
}

func TestWeighCountsLiveRows(t *testing.T) {
	f := newFixture(t)
	recordAt(f, "t", []time.Time{time.Unix(1, 0), time.Unix(2, 0), time.Unix(3, 0)}, one[string]{"a"}, one[string]{"bb"}, one[string]{"ccc"})
	keeper := f.rolledUp("t").Keeper
	const fixed = 82
	first, step, err := keeper.Weigh(t.Context(), "t", Dawn, 2)
	if err != nil || !step.More || first.Rows != 2 || first.Bytes != 2*fixed+3 {
		t.Errorf("%+v, %+v, %v", first, step, err)
	}
	if rest, step, err := keeper.Weigh(t.Context(), "t", first.Before, 2); err != nil || step.More || rest.Bytes != fixed+3 {
		t.Errorf("%+v, %+v, %v", rest, step, err)
	}
}

func TestTrimEventsKeepsTheNewest(t *testing.T) {
	f := newFixture(t)
	f.run("INSERT INTO sqlbus_events VALUES (1, 'a', '2200-01-01', '1'), (2, 'a', '2020-01-01', '1'), (3, 'a', '2020-01-03', '1')")
	_, _, err := f.rolledUp("").TrimEvents(t.Context(), time.Now(), 24*time.Hour, 0, 10)
	must(t, err)
	f.expect("SELECT id FROM sqlbus_events ORDER BY id", "1", "3")
}

func TestTrimEventsGetsPastThoseFromTheFuture(t *testing.T) {
	f := newFixture(t)
	f.run(`INSERT INTO sqlbus_events VALUES (1, 'a', '2200-01-01', '1'), (2, 'a', '2200-01-01', '1'), (3, 'a', '2200-01-01', '1'),
		(4, 'a', '2020-01-01', '1'), (5, 'a', '2020-01-03', '1')`)
	keeper := f.rolledUp("").Keeper
	for after, step := int64(0), (Step{More: true}); step.More; {
		var err error
		after, step, err = keeper.TrimEvents(t.Context(), time.Now(), 24*time.Hour, after, 2)
		must(t, err)
	}
	f.expect("SELECT id FROM sqlbus_events ORDER BY id", "1", "2", "3", "5")
}

func TestNewRollupWaitsForABatchThatLeftNoMark(t *testing.T) {
	f := newFixture(t)
	table := record(f, "t", one[int32]{1})
	_, payloads := encode(t, one[int32]{2})
	open := f.begin()
	must(t, open.Load(table, f.samples(payloads)))
	must(t, open.flush())
	r := f.rolledUp("t")
	if _, err := r.RollUp(t.Context(), r.second, 50); !errors.Is(err, ErrBusy) {
		t.Errorf("beside the batch: %v", err)
	}
	must(t, open.Commit(open.from.Offset+1))
	r.settle()
	f.expect("SELECT _count FROM t_1m", "2")
}
