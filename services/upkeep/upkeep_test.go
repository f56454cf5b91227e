package upkeep

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb/mariadbtest"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type reading struct {
	Probe   int32 `sqlbus:"key"`
	Celsius float64
}

// What the scale counts for a reading.
const readingBytes = 94

type rig struct {
	t        testing.TB
	db       *store.Store
	user     *sql.DB
	position int64
	seq      int64

	mu    sync.Mutex
	turns []time.Duration
}

func newRig(t testing.TB) *rig {
	dir := mariadbtest.Start(t)
	db, err := store.Open(t.Context(), store.Target{Dir: dir})
	must(t, err)
	connector, err := mysql.NewConnector(mariadb.Config(dir))
	must(t, err)
	r := &rig{t: t, db: db, user: sql.OpenDB(connector)}
	t.Cleanup(func() { must(t, errors.Join(db.Close(), r.user.Close())) })
	return r
}

func (r *rig) run(topics ...configs.Topic) {
	var running sync.WaitGroup
	r.t.Cleanup(running.Wait)
	running.Go(func() {
		Run(r.t.Context(), r.db, topics, func(context.Context) func() {
			start := time.Now()
			return func() {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.turns = append(r.turns, time.Since(start))
			}
		})
	})
}

func (r *rig) table(topic string) *store.Table {
	codec, err := cdr.NewCodec[reading]()
	must(r.t, err)
	layout, err := cdr.Flatten(codec.Type())
	must(r.t, err)
	table, err := r.db.Table(r.t.Context(), topic, layout)
	must(r.t, err)
	return table
}

// load stores readings of four probes, a step apart.
func (r *rig) load(table *store.Table, first time.Time, step time.Duration, count int) {
	r.t.Helper()
	codec, err := cdr.NewCodec[reading]()
	must(r.t, err)
	batch, err := r.db.Begin(r.t.Context(), store.Position{Consumer: "test", Shard: "0", Offset: r.position})
	must(r.t, err)
	defer batch.Rollback()
	must(r.t, batch.Load(table, func(yield func(*store.Sample) bool) {
		var s store.Sample
		for i := range count {
			r.seq++
			s.Seq, s.TimeNs = r.seq, first.Add(time.Duration(i)*step).UnixNano()
			if s.Payload, _ = codec.Append(s.Payload[:0], &reading{int32(i % 4), float64(i)}); !yield(&s) {
				return
			}
		}
	}))
	r.position++
	must(r.t, batch.Commit(r.position))
}

func (r *rig) exec(statement string) {
	r.t.Helper()
	_, err := r.user.ExecContext(r.t.Context(), statement)
	must(r.t, err)
}

// await waits until a query selects one value.
func (r *rig) await(query, want string) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		var got sql.NullString
		err := r.user.QueryRowContext(r.t.Context(), query).Scan(&got)
		if got.String == want {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("%s: %q, %v; want %q", query, got.String, err, want)
		}
	}
}

var (
	past = time.Date(2013, 5, 1, 0, 0, 0, 0, time.UTC)
	hour = configs.Duration{Duration: time.Hour}
)

func TestKeepForSparesTheNewestAndOtherTables(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.load(r.table("a"), past, time.Minute, 1000)
	r.load(r.table("a"), time.Now().AddDate(50, 0, 0), 0, 1)
	raw, err := r.db.Table(t.Context(), "a", nil)
	must(t, err)
	r.load(raw, past, time.Minute, 10)
	r.load(r.table("kept"), past, time.Minute, 1000)
	r.exec("CREATE TABLE mine AS SELECT * FROM kept")
	r.exec("INSERT INTO sqlbus_events SELECT seq, 'a', '2013-05-01' + INTERVAL seq MINUTE, '1' FROM seq_1_to_1000")
	r.run(configs.Topic{Name: "sqlbus_events", KeepFor: configs.Duration{Duration: 2 * time.Hour}},
		configs.Topic{Name: "kept", Indexes: []string{"nothing", "probe"}}, configs.Topic{Name: "*", KeepFor: hour})
	r.await("SELECT count(*) FROM a", "62")
	r.await("SELECT count(*) FROM a_raw", "0")
	r.await("SELECT count(*) FROM sqlbus_events", "121")
	r.await("SELECT group_concat(column_name ORDER BY seq_in_index) FROM information_schema.statistics WHERE table_name = 'kept' AND non_unique", "probe,_time")
	r.await("SELECT (SELECT count(*) FROM kept) + count(*) FROM mine", "2000")
}

func TestKeepSizeDeletesOnlyTheExcess(t *testing.T) {
	t.Parallel()
	const limit = 1 << 20
	r := newRig(t)
	table := r.table("a")
	r.load(table, past, time.Millisecond, 30_000)
	r.run(configs.Topic{Name: "a", KeepSize: limit})
	nearLimit := fmt.Sprintf("SELECT count(*) * %d / %d BETWEEN 1 AND 1.04 FROM a", readingBytes, limit)
	r.await(nearLimit, "1")
	// At the end, before the start, and among the rows that have been weighed.
	for _, first := range []time.Duration{time.Minute, -time.Hour, time.Minute + time.Second} {
		r.load(table, past.Add(first), time.Millisecond, 5000)
		r.await(nearLimit, "1")
	}
	time.Sleep(2 * trimRest)
	r.await(nearLimit, "1")
	r.await("SELECT count(*) FROM a WHERE _time >= '2013-05-01 00:01'", "10000")
}

func TestRollupsOutliveTheRows(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	tables := []*store.Table{r.table("fine"), r.table("minutes")}
	for _, table := range tables {
		r.load(table, past, 250*time.Millisecond, 2400)
		r.load(table, past.Add(2*time.Hour), 0, 1)
	}
	r.run(configs.Topic{Name: "fine", KeepFor: hour, Rollups: []string{configs.RollupSecond, configs.RollupMinute}},
		configs.Topic{Name: "minutes", KeepFor: hour, Rollups: []string{configs.RollupMinute}})
	for late := range 2 {
		for _, table := range tables {
			r.await("SELECT count(*) FROM "+table.Name, "1")
			r.await("SELECT concat(_count, ' ', celsius_max) FROM "+table.Name+"_1m WHERE probe = 0 ORDER BY _time LIMIT 1", fmt.Sprint(60+late, " 236"))
		}
		r.await("SELECT count(*) FROM minutes_1s", "1")
		r.await("SELECT count(*) FROM fine_1s", "2401")
		for _, table := range tables {
			r.load(table, past, 0, 1)
		}
	}
}

func TestRollupsStayExactWhileLateRowsRaceRetention(t *testing.T) {
	t.Parallel()
	const batches, rows = 400, 200
	r, random := newRig(t), rand.New(rand.NewPCG(1, 2))
	table := r.table("a")
	r.load(table, past.Add(2*time.Hour), 0, 1)
	r.run(configs.Topic{Name: "a", KeepFor: hour, Rollups: []string{configs.RollupSecond, configs.RollupMinute}})
	for range batches {
		r.load(table, past.Add(time.Duration(random.Int64N(int64(5*time.Minute)))), 10*time.Millisecond, rows)
		time.Sleep(10 * time.Millisecond)
	}
	r.await("SELECT count(*) FROM a", "1")
	for _, summary := range []string{"a_1s", "a_1m"} {
		r.await("SELECT concat(sum(_count), ' ', round(sum(celsius_avg * celsius_count))) FROM "+summary,
			fmt.Sprint(batches*rows+1, batches*rows*(rows-1)/2))
	}
}

func TestWithoutSettingsNothingIsDone(t *testing.T) {
	r := newRig(t)
	must(t, r.db.Close())
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	var turns atomic.Int64
	Run(ctx, r.db, configs.Topics{{Name: "*", Validity: hour}}, func(context.Context) func() { turns.Add(1); return func() {} })
	if turns.Load() > 0 {
		t.Errorf("%d turns", turns.Load())
	}
}

func TestClockDoubtsAJumpAhead(t *testing.T) {
	var c clock
	const years = 30_000 * time.Hour
	for _, step := range []struct{ elapsed, wall, want time.Duration }{
		{0, 0, 0},
		{time.Minute, time.Minute + time.Second, time.Minute + time.Second},
		{2 * time.Minute, years, 2*time.Minute + time.Second},
		{time.Hour, years + 58*time.Minute, time.Hour + time.Second},
		{62 * time.Minute, years + time.Hour, years + time.Hour},
		{63 * time.Minute, -years, -years},
	} {
		if got := c.read(past.Add(step.wall), step.elapsed, time.Hour).Sub(past); got != step.want {
			t.Errorf("after %v it reads %v, want %v", step.elapsed, got, step.want)
		}
	}
}

func TestStepsRecoverWhenRoundTripsSlowDown(t *testing.T) {
	const perRow = 5 * time.Microsecond
	c := chore{rows: leastRows}
	for _, overhead := range []time.Duration{time.Millisecond, 50 * time.Millisecond, time.Millisecond} {
		for range 60 {
			c.resize(overhead + time.Duration(c.rows)*perRow)
		}
		if work := time.Duration(c.rows) * perRow; work < stepTarget/2 || work > 3*stepTarget {
			t.Errorf("beside %v of round trips, a step has %v of work", overhead, work)
		}
	}
}
