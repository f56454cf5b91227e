package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// mostMarks bounds what one batch adds to sqlbus_stale.
const mostMarks = 64

// mark is a run of seconds since 1970, first to last inclusive, in which a table has rows that its summary
// has not seen. It is committed with those rows.
type mark struct{ id, first, last int64 }

var allTime = []mark{{first: Dawn.Unix(), last: Dusk.Unix()}}

// traffic is what this process has loaded into a table.
type traffic struct {
	rows   atomic.Int64
	waived atomic.Bool // all of the table's time is marked, so that its batches need not be
}

// ExpectRollups tells the store which topics are rolled up, so that the others' batches cost nothing extra.
func (s *Store) ExpectRollups(rolledUp func(topic string) bool) { s.expected.Store(&rolledUp) }

// Loaded returns how many samples this Store has offered to a table, whether or not they were kept.
func (s *Store) Loaded(table string) int64 { return s.trafficOf(table).rows.Load() }

func (s *Store) trafficOf(table string) *traffic {
	known, found := s.traffic.Load(table)
	if !found {
		known, _ = s.traffic.LoadOrStore(table, new(traffic))
	}
	return known.(*traffic)
}

// watch passes samples on their way into t through, for upkeep. Call done once they have been sent or queued.
func (tx *transaction) watch(t *Table, samples iter.Seq[*Sample]) (watched iter.Seq[*Sample], done func()) {
	traffic := tx.store.trafficOf(t.Name)
	marked := !tx.store.waive(tx.ctx, t, traffic)
	var rows int64
	var times []int64 // one for each run of samples in the same second
	watched = func(yield func(*Sample) bool) {
		for s := range samples {
			if rows++; marked && (len(times) == 0 || secondOf(s.TimeNs) != secondOf(times[len(times)-1])) {
				times = append(times, s.TimeNs)
			}
			if !yield(s) {
				return
			}
		}
	}
	return watched, func() {
		traffic.rows.Add(rows)
		tx.markStale(t.Name, times)
	}
}

// waive reports whether a table's batches need no marks. If its topic was once rolled up, one mark for all
// time lets the summary catch up when it is again.
func (s *Store) waive(ctx context.Context, t *Table, traffic *traffic) bool {
	if rolledUp := s.expected.Load(); !traffic.waived.Load() && rolledUp != nil && !(*rolledUp)(readable(t.topic)) {
		_, err := s.db.ExecContext(ctx, markStatement(t.Name, allTime))
		traffic.waived.Store(err == nil)
	}
	return traffic.waived.Load()
}

// markStale tells a table's summary, if it has one, of rows at these times. It must follow those rows in the
// transaction: see Keeper.seed.
func (tx *transaction) markStale(table string, timesNs []int64) {
	seconds := map[int64]bool{}
	for _, ns := range timesNs {
		seconds[secondOf(ns)] = true
	}
	if len(seconds) > 0 {
		tx.queue(markStatement(table, cover(slices.Sorted(maps.Keys(seconds)))))
	}
}

func secondOf(ns int64) int64 { return time.Unix(0, ns).Unix() }

// cover joins sorted seconds into at most mostMarks runs, which part at the widest gaps.
func cover(seconds []int64) (marks []mark) {
	gap := func(i int) int64 { return seconds[i] - seconds[i-1] }
	var starts []int
	for i := 1; i < len(seconds); i++ {
		if gap(i) > 1 {
			starts = append(starts, i)
		}
	}
	slices.SortFunc(starts, func(a, b int) int { return cmp.Compare(gap(b), gap(a)) })
	starts = append(starts[:min(len(starts), mostMarks-1)], 0, len(seconds))
	slices.Sort(starts)
	for i, next := range starts[1:] {
		marks = append(marks, mark{first: seconds[starts[i]], last: seconds[next-1]})
	}
	return marks
}

func markStatement(table string, marks []mark) string {
	rows := make([]string, len(marks))
	for i, m := range marks {
		rows[i] = fmt.Sprintf("SELECT source, %d, %d FROM sqlbus_rollups WHERE source = %s", m.first, m.last, literal(table))
	}
	return "INSERT INTO sqlbus_stale (source, first_second, last_second) " + strings.Join(rows, " UNION ALL ")
}

// marksIn returns a table's earliest marks that overlap a span.
func marksIn(ctx context.Context, db querier, table string, s span, limit int) ([]mark, error) {
	return collect(ctx, db, func(m *mark) []any { return []any{&m.id, &m.first, &m.last} },
		`SELECT id, first_second, last_second FROM sqlbus_stale WHERE source = ? AND first_second <= ? AND last_second >= ?
		ORDER BY first_second LIMIT ?`, table, s.before.Add(-time.Microsecond).Unix(), s.from.Unix(), limit)
}
