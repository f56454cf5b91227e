package latest

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb/mariadbtest"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

var database store.Target

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) error {
	path, err := os.MkdirTemp("", "latest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(path)
	if database.Dir, err = state.Open(path); err != nil {
		return err
	}
	stop, err := mariadbtest.Serve(database.Dir)
	if err != nil {
		return err
	}
	m.Run()
	return stop()
}

type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture does insert's part for one topic at a time.
type fixture struct {
	*Cache
	t      testing.TB
	client *Client
	admin  *store.Session
	name   string
	seq    int64

	streamsMu sync.Mutex
	streams   []store.Stream
}

var topics int

func newFixture(t testing.TB) *fixture {
	db, err := store.Open(t.Context(), database)
	must(t, err)
	dir, err := state.Open(t.TempDir())
	must(t, err)
	f := &fixture{t: t, client: NewClient(dir)}
	f.Cache = New(db, func(string) ([]store.Stream, error) {
		f.streamsMu.Lock()
		defer f.streamsMu.Unlock()
		return f.streams, nil
	})
	must(t, f.Serve(t.Context(), dir))
	f.admin, err = db.Admin(t.Context())
	must(t, err)
	t.Cleanup(func() {
		f.client.Close()
		must(t, errors.Join(f.admin.Close(), db.Close()))
	})
	f.newTopic()
	return f
}

func (f *fixture) newTopic() {
	f.streamsMu.Lock()
	defer f.streamsMu.Unlock()
	topics++
	f.name, f.streams = fmt.Sprint("t", topics), nil
}

// writer stores samples of one layout.
type writer struct {
	*fixture
	stream uint64
	table  *store.Table
}

func (f *fixture) writer(layout *cdr.Layout) *writer {
	f.streamsMu.Lock()
	w := &writer{fixture: f, stream: uint64(len(f.streams) + 1)}
	f.streams = append([]store.Stream{{ID: w.stream, Layout: layout}}, f.streams...)
	f.streamsMu.Unlock()
	var err error
	w.table, err = f.store.Table(f.t.Context(), f.name, layout)
	must(f.t, err)
	f.Expect(f.name, w.stream, w.table)
	return w
}

func (w *writer) sample(timeNs int64, payload []byte) *store.Sample {
	w.seq++
	return &store.Sample{Seq: w.seq, TimeNs: timeNs, RxNs: 1e6 + w.seq, Payload: payload}
}

func (w *writer) commit(samples ...*store.Sample) {
	b, err := w.store.Begin(w.t.Context(), store.Position{})
	must(w.t, err)
	must(w.t, b.Load(w.table, slices.Values(samples)))
	must(w.t, b.Commit(0))
	w.Apply(w.name, w.stream, slices.Values(samples))
}

// writerOf returns a function that commits a value with a source time.
func writerOf[T any](f *fixture) func(int64, T) {
	codec := cdr.MustCodec[T]()
	layout, err := cdr.Flatten(codec.Type())
	must(f.t, err)
	w := f.writer(layout)
	return func(timeNs int64, value T) {
		payload, err := codec.Append(nil, &value)
		must(f.t, err)
		w.commit(w.sample(timeNs, payload))
	}
}

func (f *fixture) answer(key ...string) *Answer {
	f.t.Helper()
	answer, err := f.client.Ask(f.t.Context(), f.name, key)
	must(f.t, err)
	return answer
}

// expect checks a key's fields, first as the cache has them and then as the table does.
func (f *fixture) expect(want string, key ...string) {
	f.t.Helper()
	for _, from := range []string{"memory", "the table"} {
		cells := f.answer(key...).Cells
		if got := fmt.Sprintf("%s", cells[:max(len(cells)-1, 0)]); got != want {
			f.t.Errorf("key %q from %s: got %s, want %s", key, from, got, want)
		}
		f.Forget(f.name)
	}
	f.answer(key...)
}

// lastRow is a Sink.
type lastRow struct{ Answer }

func (r *lastRow) Columns(columns []store.Column) error { r.Answer.Columns = columns; return nil }

func (r *lastRow) Row(cells [][]byte) error {
	r.Cells = nil
	for _, cell := range cells {
		r.Cells = append(r.Cells, slices.Clone(cell))
	}
	return nil
}

// counter reads one of the server's.
func (f *fixture) counter(name string) int {
	var r lastRow
	_, err := f.admin.Run(f.t.Context(), "SHOW GLOBAL STATUS LIKE '"+name+"'", &r)
	must(f.t, err)
	count, err := strconv.Atoi(string(r.Cells[1]))
	must(f.t, err)
	return count
}

func (f *fixture) selects() int { return f.counter("Com_select") }

type reading struct {
	Probe int32 `sqlbus:"key"`
	V     int32
}

func TestGreatestSourceTimeWinsAndThenTheLaterStored(t *testing.T) {
	f := newFixture(t)
	write := writerOf[reading](f)
	f.expect("[]", "1")
	for _, step := range []struct {
		timeNs int64
		reading
		want string
	}{
		{2500, reading{1, 10}, "[1 10]"}, {2400, reading{1, 11}, "[1 10]"}, {9000, reading{2, 12}, "[1 10]"},
		{2500, reading{1, 13}, "[1 13]"}, {2501, reading{1, 14}, "[1 14]"},
	} {
		write(step.timeNs, step.reading)
		f.expect(step.want, "01")
	}
	if got := f.answer("1").TimeNs; got != 2501 {
		t.Errorf("its time is %d", got)
	}
	if write(5e18, reading{1, 15}); f.answer("1").TimeNs != 1e6+f.seq {
		t.Error("a source time in the future is not cut down to the arrival")
	}
}

func TestWarmAsksTouchNoDatabase(t *testing.T) {
	f := newFixture(t)
	write := writerOf[reading](f)
	f.answer("1")
	before := f.selects()
	for i := range int32(20) {
		write(int64(i), reading{1, i})
		if got := string(f.answer("+1").Cells[1]); got != fmt.Sprint(i) {
			t.Fatalf("got %s after %d", got, i)
		}
	}
	if after := f.selects(); after != before {
		t.Errorf("the server's count of SELECTs went from %d to %d", before, after)
	}
}

func TestTopicThatNobodyAskedAboutIsNotLookedAt(t *testing.T) {
	f := newFixture(t)
	f.Apply(f.name, 1, func(func(*store.Sample) bool) { t.Error("its samples were read") })
}

func TestKeys(t *testing.T) {
	type place struct {
		Room string `sqlbus:"key"`
		V    int32
		Unit uint8 `sqlbus:"key"`
	}
	f := newFixture(t)
	write := writerOf[place](f)
	rooms := []string{"a", "a ", "A", "", `' OR ''='`, `?\`, "01", "1"}
	for i, room := range rooms {
		f.answer(room, "7")
		write(int64(i), place{room, int32(i), 7})
	}
	for i, room := range rooms {
		f.expect(fmt.Sprintf("[%s %d 7]", room, i), room, "007")
	}
	refuses := func(words string, key ...string) {
		t.Helper()
		if _, err := f.client.Ask(t.Context(), f.name, key); !errors.As(err, new(Refusal)) || !strings.Contains(err.Error(), words) {
			t.Errorf("key %.20q: got %v", key, err)
		}
	}
	refuses("(room, unit): give one value for each field, not 1", "a")
	refuses(`unit must be a whole number that fits a uint8, not "256"`, "a", "256")
	refuses("room must be UTF-8", "\xff", "1")
	refuses("the limit is", strings.Repeat("a", longestQuestion), "1")

	f.newTopic()
	writerOf[struct{ V int32 }](f)(1, struct{ V int32 }{5})
	f.expect("[5]")
	refuses("has no key", "1")
}

func TestTypeThatChanges(t *testing.T) {
	type wider struct {
		Probe int64 `sqlbus:"key"`
		V     float64
		Note  string
	}
	type unfit struct {
		Probe uint8 `sqlbus:"key"`
		V     []byte
	}
	f := newFixture(t)
	first := writerOf[reading](f)
	first(1, reading{1, 10})
	f.expect("[1 10]", "1")
	writerOf[wider](f)(2, wider{1, 1.5, "new"})
	f.expect("[1 1.5 new]", "1")
	first(3, reading{1, 11})
	f.expect("[1 11 ]", "1")
	writerOf[unfit](f)(4, unfit{1, []byte("elsewhere")})
	f.expect("[1 elsewhere]", "1")
	first(5, reading{1, 12})
	f.expect("[1 12 ]", "1")
}

func TestLeastRecentlyAskedKeysAreEvicted(t *testing.T) {
	type blob struct {
		Probe int32 `sqlbus:"key"`
		Data  []byte
	}
	f := newFixture(t)
	write := writerOf[blob](f)
	searched := func(key string) bool {
		before := f.selects()
		f.answer(key)
		return f.selects() != before
	}
	f.mostKeys = 2
	if got := []bool{searched("1"), searched("2"), searched("1"), searched("3"), searched("1"), searched("2")}; !slices.Equal(got, []bool{true, true, false, true, false, true}) {
		t.Errorf("searched: %v", got)
	}
	f.mostKeys, f.mostBytes = 100, 32_000
	for i := range int32(50) {
		f.answer(fmt.Sprint(i))
		write(1, blob{i, make([]byte, 1000)})
	}
	if searched("49") || !searched("0") {
		t.Error("the bound on bytes kept the wrong keys")
	}
	if write(2, blob{49, make([]byte, 100_000)}); len(f.answer("49").Cells[1]) != 100_000 || searched("48") {
		t.Error("a row beyond the bound was not answered, or pushed others out")
	}
}

func TestSeedingBesideCommitsMissesNone(t *testing.T) {
	f := newFixture(t)
	write := writerOf[reading](f)
	for i := range int32(200) {
		must(t, f.client.Forget(t.Context(), f.name))
		var askers sync.WaitGroup
		for range 3 {
			askers.Go(func() {
				if _, err := f.client.Ask(t.Context(), f.name, []string{"1"}); err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(time.Duration(i%20) * 100 * time.Microsecond)
		write(int64(i), reading{1, i})
		if got := string(f.answer("1").Cells[1]); got != fmt.Sprint(i) {
			t.Errorf("got %s after %d", got, i)
		}
		askers.Wait()
	}
}

func TestSearchReadsOnlyTheEndOfTheTable(t *testing.T) {
	f := newFixture(t)
	codec := cdr.MustCodec[reading]()
	layout, err := cdr.Flatten(codec.Type())
	must(t, err)
	w := f.writer(layout)
	var samples []*store.Sample
	for i := range int32(20_000) {
		payload, err := codec.Append(nil, &reading{i % 10, i})
		must(t, err)
		samples = append(samples, w.sample(int64(i)*1000, payload))
	}
	w.commit(samples...)
	reads := func() int {
		return f.counter("Handler_read_next") + f.counter("Handler_read_prev") + f.counter("Handler_read_rnd_next")
	}
	before := reads()
	if got := string(f.answer("3").Cells[1]); got != "19993" || reads()-before > 2000 {
		t.Errorf("got %s after reading %d rows", got, reads()-before)
	}
}

func TestAskWithoutAnInsert(t *testing.T) {
	client := NewClient(state.Dir(t.TempDir()))
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := client.Ask(ctx, "t", nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	if _, err := client.Ask(t.Context(), "t", nil); !errors.Is(err, ErrAway) {
		t.Errorf("got %v", err)
	}
}

func anyType(t *rapid.T) *types.Type {
	switch kind := rapid.SampledFrom([]types.Kind{
		types.Bool, types.Int8, types.Uint8, types.Int16, types.Uint16, types.Int32, types.Uint32, types.Int64, types.Uint64,
		types.Float32, types.Float64, types.Char, types.String, types.Enum, types.Time, types.Sequence,
	}).Draw(t, "kind"); kind {
	case types.Enum:
		return &types.Type{Kind: kind, Name: "Mode", Labels: []types.Label{{Name: "IDLE"}, {Name: "RUN", Value: 1}}}
	case types.Sequence:
		return &types.Type{Kind: kind, Elem: &types.Type{Kind: types.Uint8}}
	default:
		return &types.Type{Kind: kind}
	}
}

func anyValue(t *rapid.T, leaf cdr.Leaf) (v cdr.Value) {
	odd := rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Copysign(0, -1), 1e15, 1e-15, 0.1, 123456789012345678})
	switch unused := 64 - 8*leaf.Type.Kind.Size(); leaf.Type.Kind {
	case types.Bool, types.Enum:
		v.Int = rapid.Int64Range(0, 1).Draw(t, "choice")
	case types.Uint8, types.Uint16, types.Uint32, types.Uint64:
		v.Uint = rapid.Uint64().Draw(t, "unsigned") << unused >> unused
	case types.Float32:
		v.Float = float64(float32(rapid.OneOf(odd, rapid.Float64Range(-math.MaxFloat32, math.MaxFloat32)).Draw(t, "float")))
	case types.Float64:
		v.Float = rapid.OneOf(odd, rapid.Float64()).Draw(t, "double")
	case types.Char:
		v.Bytes = []byte{rapid.Byte().Draw(t, "char")}
	case types.String:
		v.Bytes = []byte(strings.ReplaceAll(rapid.String().Draw(t, "text"), "\x00", "\xff"))
	case types.Sequence:
		v.Bytes = rapid.SliceOf(rapid.Byte()).Draw(t, "blob")
	case types.Time:
		v.Int = rapid.Int64Range(-9e18, 9e18).Draw(t, "time")
	default:
		v.Int = rapid.Int64().Draw(t, "signed") << unused >> unused
	}
	return v
}

func TestMemoryTableAndSelectAgree(t *testing.T) {
	f := newFixture(t)
	reader, err := store.OpenReader(t.Context(), database)
	must(t, err)
	defer reader.Close()
	rapid.Check(t, func(t *rapid.T) {
		f.newTopic()
		var fields []types.Field
		var names []string
		for i := range rapid.IntRange(1, 8).Draw(t, "fields") {
			names = append(names, fmt.Sprint("f", i))
			fields = append(fields, types.Field{Name: names[i], Type: anyType(t), Key: i < 2 && rapid.Bool().Draw(t, "key")})
		}
		layout, err := cdr.Flatten(&types.Type{Kind: types.Struct, Name: "T", Fields: fields})
		must(t, err)
		w := f.writer(layout)
		values := make([]cdr.Value, len(fields))
		write := func(timeNs int64) (selected lastRow) {
			for i, leaf := range layout.Leaves {
				if !leaf.Key || timeNs == 0 {
					values[i] = anyValue(t, leaf)
				}
			}
			payload, err := layout.Append(nil, values)
			must(t, err)
			w.commit(w.sample(timeNs, payload))
			must(t, reader.Select(t.Context(), "SELECT "+strings.Join(names, ", ")+", _time FROM "+f.name+" ORDER BY _seq", nil, &selected))
			selected.TimeNs = min(timeNs, 1e6+w.seq)
			return selected
		}
		var key []string
		for i, cell := range write(0).Cells[:len(fields)] {
			if fields[i].Key && cell == nil {
				t.Skip("its column cannot hold this key")
			} else if fields[i].Key {
				key = append(key, string(cell))
			}
		}
		_, err = f.client.Ask(t.Context(), f.name, key)
		must(t, err)
		want := write(rapid.Int64Min(1).Draw(t, "source time")).Answer
		for _, from := range []string{"memory", "the table"} {
			if got := f.answer(key...); !reflect.DeepEqual(*got, want) {
				t.Fatalf("from %s\n got %q %q %d\nwant %q %q %d", from, got.Columns, got.Cells, got.TimeNs, want.Columns, want.Cells, want.TimeNs)
			}
			f.Forget(f.name)
		}
	})
}

func BenchmarkWarmAsk(b *testing.B) {
	f := newFixture(b)
	writerOf[reading](f)(1, reading{1, 1})
	f.answer("1")
	for b.Loop() {
		_, err := f.client.Ask(b.Context(), f.name, []string{"1"})
		if err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkApply is the cost of each sample of a topic whose keys are all kept.
func BenchmarkApply(b *testing.B) {
	f := newFixture(b)
	writerOf[reading](f)
	var samples [16]store.Sample
	for i := range samples {
		samples[i].Payload, _ = cdr.MustCodec[reading]().Append(nil, &reading{Probe: int32(i)})
		f.answer(fmt.Sprint(i))
	}
	f.Apply(f.name, 1, func(yield func(*store.Sample) bool) {
		for i := int64(0); b.Loop(); i++ {
			samples[i%16].TimeNs = i
			yield(&samples[i%16])
		}
	})
}
