package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb/mariadbtest"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// server is the private database, or the one in SQLBUS_TEST_DSN. That account must be able to create
// schemas and users; the tests work in a schema of their own.
var server Target

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) error {
	path, err := os.MkdirTemp("", "store")
	if err != nil {
		return err
	}
	defer os.RemoveAll(path)
	server.DSN = os.Getenv("SQLBUS_TEST_DSN")
	if server.Dir, err = state.Open(path); err != nil {
		return err
	}
	stop := func() error { return nil }
	if server.DSN == "" {
		if stop, err = mariadbtest.Serve(server.Dir); err != nil {
			return err
		}
	}
	m.Run()
	return stop()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a store on an empty schema.
type fixture struct {
	*Store
	t      testing.TB
	target Target
	admin  *Session
	seq    int64
}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	config, err := server.config()
	must(t, err)
	db, err := openPool(config)
	must(t, err)
	f := &fixture{t: t, target: server}
	if server.DSN != "" {
		config.DBName = "sqlbus_test_" + strings.ToLower(rand.Text())
		f.target.DSN = config.FormatDSN()
	}
	_, err = db.ExecContext(t.Context(), "DROP DATABASE IF EXISTS "+config.DBName+"; CREATE DATABASE "+config.DBName)
	must(t, err)
	f.Store, err = Open(t.Context(), f.target)
	must(t, err)
	f.admin, err = f.Admin(t.Context())
	must(t, err)
	t.Cleanup(func() {
		must(t, errors.Join(f.admin.Close(), f.Close()))
		if server.DSN != "" {
			_, err = db.ExecContext(context.Background(), "DROP DATABASE "+config.DBName)
		}
		must(t, errors.Join(err, db.Close()))
	})
	return f
}

// bothWays runs a test with LOAD DATA, where the server allows it, and with INSERT.
func bothWays(t *testing.T, test func(t *testing.T, f *fixture)) {
	for _, insert := range []bool{false, true} {
		t.Run(fmt.Sprint("insert=", insert), func(t *testing.T) {
			f := newFixture(t)
			f.noInfile.Store(insert)
			test(t, f)
		})
	}
}

// result is a Sink that keeps each row as its cells joined by "|".
type result struct {
	columns []Column
	rows    []string
}

func (r *result) Columns(columns []Column) error { r.columns = columns; return nil }

func (r *result) Row(cells [][]byte) error {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if texts[i] = string(cell); cell == nil {
			texts[i] = "NULL"
		}
	}
	r.rows = append(r.rows, strings.Join(texts, "|"))
	return nil
}

func (f *fixture) run(statement string) (r result) {
	f.t.Helper()
	_, err := f.admin.Run(f.t.Context(), statement, &r)
	must(f.t, err)
	return r
}

func (f *fixture) expect(query string, want ...string) {
	f.t.Helper()
	if got := f.run(query).rows; !slices.Equal(got, want) {
		f.t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

// encode returns the layout of T and a payload for each value.
func encode[T any](t testing.TB, values ...T) (layout *cdr.Layout, payloads [][]byte) {
	t.Helper()
	codec, err := cdr.NewCodec[T]()
	must(t, err)
	layout, err = cdr.Flatten(codec.Type())
	must(t, err)
	for _, value := range values {
		payload, err := codec.Append(nil, &value)
		must(t, err)
		payloads = append(payloads, payload)
	}
	return layout, payloads
}

// samples numbers the payloads after those that the fixture has handed out before, all at one time.
func (f *fixture) samples(payloads [][]byte) iter.Seq[*Sample] {
	first := f.seq + 1
	f.seq += int64(len(payloads))
	return func(yield func(*Sample) bool) {
		s := Sample{Writer: [16]byte{0xab, 15: 1}, TimeNs: 1_700_000_000_123_456_789, RxNs: 5}
		for i, payload := range payloads {
			if s.Seq, s.Payload = first+int64(i), payload; !yield(&s) {
				return
			}
		}
	}
}

func (f *fixture) table(topic string, layout *cdr.Layout) *Table {
	f.t.Helper()
	table, err := f.Table(f.t.Context(), topic, layout)
	must(f.t, err)
	return table
}

func (f *fixture) begin() *Batch {
	f.t.Helper()
	offset, err := f.Position(f.t.Context(), "insert", "shard")
	must(f.t, err)
	b, err := f.Begin(f.t.Context(), Position{"insert", "shard", offset})
	must(f.t, err)
	f.t.Cleanup(b.Rollback)
	return b
}

func (f *fixture) load(table *Table, samples iter.Seq[*Sample]) {
	f.t.Helper()
	b := f.begin()
	must(f.t, cmp.Or(b.Load(table, samples), b.Commit(b.from.Offset+1)))
}

// record stores values in a topic and returns the table they went to.
func record[T any](f *fixture, topic string, values ...T) *Table {
	f.t.Helper()
	layout, payloads := encode(f.t, values...)
	table := f.table(topic, layout)
	f.load(table, f.samples(payloads))
	return table
}

// one is a sample with the single field v.
type one[T any] struct{ V T }
