package store

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// rolled is a table with both of its summaries.
type rolled struct {
	*Keeper
	t              testing.TB
	table          string
	second, minute *Rollup
}

func (f *fixture) rolledUp(table string) *rolled {
	keeper, err := f.Keeper()
	must(f.t, err)
	f.t.Cleanup(func() { _ = keeper.Close() })
	r := &rolled{Keeper: keeper, t: f.t, table: table}
	r.restart()
	return r
}

func (r *rolled) restart() { r.second, r.minute = NewRollups(r.table, true) }

func (r *rolled) step(level *Rollup, rows int) bool {
	r.t.Helper()
	step, err := r.RollUp(r.t.Context(), level, rows)
	must(r.t, err)
	return step.More
}

func (r *rolled) settle() {
	r.t.Helper()
	for r.step(r.second, 50) || r.step(r.minute, 50) {
		continue
	}
}

func (r *rolled) trimAll(before time.Time) {
	r.t.Helper()
	for from, step := Dawn, (Step{More: true}); step.More; {
		var err error
		from, step, err = r.Trim(r.t.Context(), r.table, r.second, from, before, 50)
		must(r.t, err)
	}
}

// recordAt stores each value at its time.
func recordAt[T any](f *fixture, topic string, times []time.Time, values ...T) {
	f.t.Helper()
	layout, payloads := encode(f.t, values...)
	first := f.seq + 1
	f.seq += int64(len(values))
	f.load(f.table(topic, layout), func(yield func(*Sample) bool) {
		for i, payload := range payloads {
			if !yield(&Sample{Seq: first + int64(i), TimeNs: times[i].UnixNano(), Payload: payload}) {
				return
			}
		}
	})
}

type earlyReading struct {
	Site string `sqlbus:"key"`
	V    float64
	N    int8
}

// laterReading adds a key and a number, and widens another.
type laterReading struct {
	Site  string `sqlbus:"key"`
	Probe int32  `sqlbus:"key"`
	V     float64
	N     int64
	W     uint16
}

// The table "whole" gets the same rows as "cut", but is never trimmed.
func TestRollupsEqualGroupByOverEveryRow(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
			when := func() time.Time {
				era := []int64{-100, 1_360_000_000, 1_700_000_000}[random.IntN(3)]
				return time.Unix(era+random.Int64N(4)*50+random.Int64N(3), []int64{0, 999_999_999, random.Int64N(1e9)}[random.IntN(3)])
			}
			load := func(later bool) {
				var times []time.Time
				var early []earlyReading
				var late []laterReading
				for range 1 + random.IntN(40) {
					site := []string{"", "a", "a ", "A"}[random.IntN(4)]
					v := []float64{math.NaN(), random.NormFloat64()}[min(random.IntN(4), 1)]
					times, early = append(times, when()), append(early, earlyReading{site, v, int8(random.Int())})
					late = append(late, laterReading{site, random.Int32N(2), v, random.Int64N(1e6), uint16(random.Int())})
				}
				for _, topic := range []string{"cut", "whole"} {
					if later {
						recordAt(f, topic, times, late...)
					} else {
						recordAt(f, topic, times, early...)
					}
				}
			}
			load(false)
			r := f.rolledUp("cut")
			for i := range 300 {
				rows := 1 + random.IntN(60)
				var err error
				switch choice := random.IntN(40); {
				case choice < 2:
					load(i > 120 && random.IntN(2) == 0)
				case choice < 3:
					r.restart()
				case choice < 5:
					r.settle()
				case choice < 20:
					r.step(r.second, rows)
				case choice < 26:
					r.step(r.minute, rows)
				case choice < 36 || seed%2 == 0:
					_, _, err = r.Trim(t.Context(), "cut", r.second, when(), when(), rows)
				default: // as when only minutes are wanted
					oldest, _ := r.Oldest(t.Context(), "cut")
					_, _, err = r.Trim(t.Context(), r.second.Table, r.minute, Dawn, oldest.Truncate(time.Second), rows)
				}
				must(t, err)
			}
			load(true)
			r.settle()
			f.expect("SELECT (SELECT count(*) FROM cut) < count(*) FROM whole", "1")
			f.expectSummary("cut_1m", 16)
			if seed%2 == 0 {
				f.expectSummary("cut_1s", 19)
			}
		})
	}
}

// expectSummary compares a summary with the rows of "whole", whose times it cuts to so many characters.
func (f *fixture) expectSummary(table string, characters int) {
	f.t.Helper()
	var direct, stored string
	for _, field := range []string{"v", "n", "w"} {
		direct += strings.ReplaceAll(", min(#), max(#), count(#), round(avg(# + 0e0) + 1e-7, 5)", "#", field)
		stored += strings.ReplaceAll(", #_min, #_max, coalesce(#_count, 0), round(#_avg + 1e-7, 5)", "#", field)
	}
	group := fmt.Sprintf("SELECT left(_time, %d), hex(site), probe, ", characters)
	want := f.run(group + "count(*)" + direct + " FROM whole GROUP BY 1, 2, 3").rows
	got := f.run(group + "_count" + stored + " FROM " + table).rows
	slices.Sort(want)
	slices.Sort(got)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			f.t.Fatalf("%s has\n%s, want\n%s", table, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		f.t.Fatalf("%s has %d rows, want %d", table, len(got), len(want))
	}
}

func TestRollupTakesNobodysName(t *testing.T) {
	f := newFixture(t)
	record(f, "t", one[int32]{1})
	record(f, "t_1s", one[int32]{2})
	f.run("CREATE TABLE t_1m (mine INT)")
	r := f.rolledUp("t")
	r.settle()
	if later := record(f, "t_1s_2", one[int32]{3}); later.Name != "t_1s_2_2" {
		t.Errorf("a later topic got the table %s", later.Name)
	}
	f.expect("SELECT s.v_max, m.v_max FROM t_1s_2 s, t_1m_2 m", "1|1")

	// One summary is dropped, and the other replaced by a table of the user's.
	f.run("DROP TABLE t_1s_2, t_1m_2")
	f.run("CREATE TABLE t_1m_2 (mine INT)")
	record(f, "t", one[int32]{4})
	r.settle()
	f.expect("SELECT s._count, m.v_avg FROM t_1s_2 s, t_1m_3 m", "2|2.5")
	f.expect("SELECT count(mine) FROM t_1m_2", "0")
}

func TestRollupOfAwkwardFields(t *testing.T) {
	type awkward struct {
		Clash int32   `sqlbus:"name=v_min,key"`
		Path  []int32 `sqlbus:"key"`
		V     float64
		Quote uint64
	}
	f := newFixture(t)
	value := awkward{Path: []int32{0, 0}, V: math.MaxFloat64, Quote: math.MaxUint64}
	record(f, "t", value, value, value)
	f.run("ALTER TABLE t ADD `it's \\ ?` INT DEFAULT 5")
	r := f.rolledUp("t")
	r.settle()
	r.trimAll(Dusk)
	record(f, "t", value)
	r.settle()
	f.expect("SELECT v_min, path, _count, v_avg = v_max, quote_max, `it's \\ ?_avg` FROM t_1m", "0|[0,0]|4|1|18446744073709551615|5")
}

func TestRollupOfAWideTopicKeepsWhatFits(t *testing.T) {
	f, log := newFixture(t), logged(t)
	var fields []types.Field
	for i := range 400 {
		fields = append(fields, types.Field{Name: fmt.Sprint("f", i), Type: &types.Type{Kind: types.Float64}})
	}
	layout, err := cdr.Flatten(&types.Type{Kind: types.Struct, Name: "Wide", Fields: fields})
	must(t, err)
	f.load(f.table("wide", layout), f.samples([][]byte{append([]byte{0, 1, 0, 0}, make([]byte, 8*400)...)}))
	f.rolledUp("wide").settle()
	f.expect("SELECT f0_count, f159_avg FROM wide_1m", "1|0")
	if strings.Count(log.String(), "no room") != 1 {
		t.Errorf("logged %q", log)
	}
}

func TestRollupCatchesUpAfterHavingBeenOff(t *testing.T) {
	f := newFixture(t)
	record(f, "t", one[int32]{1})
	r := f.rolledUp("t")
	r.settle()
	f.ExpectRollups(func(string) bool { return false })
	for range 3 {
		record(f, "t", one[int32]{2})
		record(f, "other", one[int32]{2})
	}
	f.expect("SELECT count(*) FROM sqlbus_stale", "1")
	r.settle()
	f.expect("SELECT _count FROM t_1m", "4")

	// Deleting without the summaries ends them.
	_, _, err := r.Trim(t.Context(), "t", nil, Dawn, Dusk, 10)
	must(t, err)
	f.expect("SELECT _count, (SELECT count(*) FROM t), (SELECT count(*) FROM sqlbus_rollups) FROM t_1s", "4|0|0")
}

func TestRollupCountsRetriedRows(t *testing.T) {
	f := newFixture(t)
	table := record(f, "t", one[int32]{1})
	r := f.rolledUp("t")
	f.run("CREATE TRIGGER picky BEFORE INSERT ON t FOR EACH ROW IF NEW.v = 3 THEN SIGNAL SQLSTATE '45000'; END IF")
	_, payloads := encode(t, one[int32]{2}, one[int32]{3})
	b := f.begin()
	b.Sift = true
	must(t, b.Load(table, f.samples(payloads)))
	must(t, b.Commit(b.from.Offset+1))
	r.settle()
	r.trimAll(Dusk)
	f.run("DROP TRIGGER picky")
	_, err := f.RetryRejected(t.Context(), "t")
	must(t, err)
	r.settle()
	f.expect("SELECT _count, v_min, v_max, v_avg FROM t_1m", "3|1|3|2")
}

func TestRollupRestsWhileOneSecondKeepsFilling(t *testing.T) {
	f := newFixture(t)
	record(f, "t", make([]one[int32], 10)...)
	r := f.rolledUp("t")
	r.step(r.second, 2)
	record(f, "t", one[int32]{1})
	if r.step(r.second, 2) {
		t.Error("there is more to do after the only second")
	}
	f.expect("SELECT _count, (SELECT count(*) FROM sqlbus_stale) FROM t_1s", "11|0")
}

func TestCoverPartsAtTheWidestGaps(t *testing.T) {
	seconds := []int64{-1e9, -1e9 + 1}
	for i := range int64(1000) {
		seconds = append(seconds, 2*i)
	}
	marks := cover(seconds)
	if len(marks) != mostMarks || marks[0] != (mark{first: -1e9, last: -1e9 + 1}) {
		t.Errorf("%d marks, from %v", len(marks), marks[0])
	}
	for _, second := range seconds {
		if !slices.ContainsFunc(marks, func(m mark) bool { return m.first <= second && second <= m.last }) {
			t.Fatalf("second %d is not covered", second)
		}
	}
}
