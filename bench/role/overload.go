package role

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

const (
	overloadRows = 200000
	rangeQuery   = "SELECT count(*) FROM (SELECT avg(seq) FROM " + topic + " WHERE _time BETWEEN ? AND ? GROUP BY keyval) AS means"
	// The queues take this long to fill, and what is offered meanwhile is not counted.
	settling = time.Second
)

// tally counts answers that were on time, and those that were not, for any number of goroutines.
type tally struct {
	sync.WaitGroup
	mu      sync.Mutex
	from    time.Duration
	kinds   map[string]*result.Measurement
	order   []string
	failure error
}

// newTally counts what is asked once settling is over. The first kind is the whole.
func newTally(kinds ...string) *tally {
	t := &tally{from: rt.Now() + settling, kinds: map[string]*result.Measurement{}, order: kinds}
	for _, kind := range kinds {
		t.kinds[kind] = new(result.Measurement)
	}
	return t
}

// ask counts the answer under each of the kinds. Its deadline, unless 0, runs from the due time.
func (t *tally) ask(ctx context.Context, q *question, due, deadline time.Duration, args []any, kinds ...string) {
	left := deadline
	if deadline > 0 {
		left = max(due+deadline-rt.Now(), 1)
	}
	_, err := q.ask(ctx, left, args...)
	onTime := err == nil && (deadline == 0 || rt.Now() <= due+deadline)
	t.mu.Lock()
	defer t.mu.Unlock()
	if ctx.Err() != nil || due < t.from && deadline > 0 || rt.Now() < t.from {
		return
	}
	if !inVain(err) {
		t.failure = cmp.Or(t.failure, err)
	}
	for _, kind := range kinds {
		if onTime {
			t.kinds[kind].Count++
		} else {
			t.kinds[kind].Missed++
		}
	}
}

func (t *tally) report(s *worker.Session, note string) error {
	t.Wait()
	for _, kind := range t.order {
		m := result.Rate(s.Name+kind, t.kinds[kind].Count, s.Duration)
		m.Missed, m.Note, note = t.kinds[kind].Missed, note, ""
		s.Outcome.Measurements = append(s.Outcome.Measurements, m)
	}
	return t.failure
}

// offer calls ask at random times, so many a second, until the round is over.
func (t *tally) offer(ctx context.Context, s *worker.Session, perSecond float64, ask func(due time.Duration)) error {
	alarm, err := rt.NewAlarm()
	if err != nil {
		return err
	}
	defer alarm.Close()
	for due, random := rt.Now(), seeded(); due < t.from+s.Duration && ctx.Err() == nil; due += time.Duration(random.ExpFloat64() / perSecond * 1e9) {
		alarm.SleepUntil(due)
		ask(due)
	}
	return nil
}

func (a *asker) span(first, count uint32) []any {
	return []any{a.timeOf(first), a.timeOf(first + count)}
}

// Overload offers cheap and costly queries with firm deadlines, at twice what the CPUs can do, and counts the answers
// that are on time. Over the bus a hard query runs beside them.
var Overload = withAsker(overloadRows, func(ctx context.Context, s *worker.Session, a *asker) error {
	const costlyShare = 0.2
	cheap, cheapErr := a.question(ctx, pointQuery)
	costly, costlyErr := a.question(ctx, rangeQuery)
	if err := cmp.Or(cheapErr, costlyErr); err != nil {
		return err
	}
	width := a.rows / 10
	cheapCost, cheapErr := cheap.cost(ctx, s, a.timeOf(0))
	costlyCost, costlyErr := costly.cost(ctx, s, a.span(0, width)...)
	var hard *hardQuery
	err := cmp.Or(cheapErr, costlyErr)
	if err == nil && a.pool == nil {
		hard, err = a.hardQuery(ctx, 5*time.Millisecond)
	}
	if err = cmp.Or(err, s.Begin(ctx, 0)); err != nil {
		return err
	}
	perSecond := 2 * float64(runtime.NumCPU()) / (costlyShare*costlyCost.Seconds() + (1-costlyShare)*cheapCost.Seconds())
	t, random := newTally("", "/cheap", "/costly"), seeded()
	watching, stop := context.WithCancel(ctx)
	var beside *result.Measurement
	if hard != nil {
		t.Go(func() { beside, err = hard.watch(watching, s.Name+"/hard", t.from) })
	}
	offerErr := t.offer(ctx, s, perSecond, func(due time.Duration) {
		// Deadlines are spread over a decade, from half of a costly query's cost and from twice it.
		deadline, row := time.Duration(float64(costlyCost)*math.Pow(10, random.Float64())), random.Uint32N(a.rows-width)
		if random.Float64() < costlyShare {
			t.Go(func() { t.ask(ctx, costly, due, 2*deadline, a.span(row, width), "", "/costly") })
		} else {
			t.Go(func() { t.ask(ctx, cheap, due, deadline/2, []any{a.timeOf(row)}, "", "/cheap") })
		}
	})
	stop()
	reportErr := t.report(s, "answers on time, of queries offered at twice the capacity; missed are the rest")
	if beside != nil {
		s.Outcome.Measurements = append(s.Outcome.Measurements, beside)
	}
	return cmp.Or(offerErr, reportErr, err)
})

// keepAsking has so many clients ask again as soon as they have their answer, until the round is over.
func (t *tally) keepAsking(ctx context.Context, s *worker.Session, clients int, q *question, args []any, kind string) {
	ctx, cancel := context.WithTimeout(ctx, t.from+s.Duration-rt.Now())
	var asking sync.WaitGroup
	for range clients {
		asking.Go(func() {
			for ctx.Err() == nil {
				t.ask(ctx, q, rt.Now(), 0, args, kind)
			}
		})
	}
	t.Go(func() {
		asking.Wait()
		cancel()
	})
}

// Crowded offers a few urgent queries while long ones without a deadline hold every connection.
var Crowded = withAsker(overloadRows, func(ctx context.Context, s *worker.Session, a *asker) error {
	const hogs, perSecond = 20, 5
	long, longErr := a.question(ctx, "SELECT count(*) FROM "+topic+", (SELECT 1 AS n UNION SELECT 2 UNION SELECT 3) AS thrice WHERE md5(seq + n) < '8'")
	urgent, urgentErr := a.question(ctx, rangeQuery)
	if err := cmp.Or(longErr, urgentErr); err != nil {
		return err
	}
	cost, err := urgent.cost(ctx, s, a.span(0, a.rows/20)...)
	if err = cmp.Or(err, s.Begin(ctx, 0)); err != nil {
		return err
	}
	t := newTally("", "/long")
	t.keepAsking(ctx, s, hogs, long, nil, "/long")
	err = t.offer(ctx, s, perSecond, func(due time.Duration) {
		t.Go(func() { t.ask(ctx, urgent, due, 25*cost, a.span(0, a.rows/20), "") })
	})
	return cmp.Or(t.report(s, fmt.Sprintf("urgent answers on time, beside %d clients with long queries", hogs)), err)
})

// Grouping counts queries that make one group of each row, which takes more than an even share of the memory.
var Grouping = withAsker(overloadRows, func(ctx context.Context, s *worker.Session, a *asker) error {
	q, err := a.question(ctx, "SELECT count(*) FROM (SELECT count(*) FROM "+topic+" GROUP BY _seq, _writer) AS sizes")
	if err = cmp.Or(err, s.Begin(ctx, 0)); err != nil {
		return err
	}
	t := newTally("")
	t.keepAsking(ctx, s, 2, q, nil, "")
	return t.report(s, "")
})
