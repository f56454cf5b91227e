package query

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/query/control"
	"github.com/sqlbusrt/sqlbusrt/services/query/schedule"
)

const (
	mostPublications = 1024
	// A triggered query that has failed for a reason that may pass is run again, since no further commit may come.
	firstRetry, lastRetry = 200 * time.Millisecond, 5 * time.Second
)

// publication is a standing query, run once for all the clients that have asked for it.
type publication struct {
	*engine
	key        string
	id         uint64
	plan       *plan
	parameters []sqlwire.Parameter
	timing     sqlwire.Timing
	end        context.CancelFunc

	admitted chan struct{} // closed once refusal says whether it runs
	refusal  error
	current  atomic.Pointer[edition]
	rowsCame chan struct{}
	overruns []time.Duration

	// These are guarded by the engine's lock.
	triggered time.Duration // since the last release
	clients   int
	lane      *pool // nil unless it is hard, and fits
	demand    schedule.Demand
	tally     control.Tally
}

// edition is a publication's latest result, or at first none.
type edition struct {
	*result
	superseded chan struct{}
}

// join finds or starts the publication for a request. Call leave afterwards.
func (e *engine) join(plan *plan, r *sqlwire.Request) (*publication, error) {
	if r.Timing.On != "" && !slices.Contains(e.config.Services, configs.ServiceRecord) {
		return nil, fmt.Errorf("%s records nothing, so it cannot tell when a topic has new rows", e.config.Bus.Node)
	}
	digest := sha256.Sum256(appendParameters(fmt.Appendf(nil, "%q %#v ", plan.Canonical, r.Timing), r.Parameters))
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.publications[string(digest[:])]
	if p == nil {
		if len(e.publications) >= mostPublications {
			return nil, &sqlwire.Failure{Reason: sqlwire.Refused, Message: fmt.Sprintf("refused: there are %d standing queries already", mostPublications)}
		}
		p = &publication{
			engine: e, key: string(digest[:]), id: binary.BigEndian.Uint64(digest[:]), plan: plan, parameters: r.Parameters, timing: r.Timing,
			admitted: make(chan struct{}), rowsCame: make(chan struct{}, 1),
		}
		p.current.Store(&edition{superseded: make(chan struct{})})
		var ctx context.Context
		ctx, p.end = context.WithCancel(e.ctx)
		e.publications[p.key] = p
		go p.run(ctx)
	}
	p.clients++
	return p, nil
}

func (p *publication) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clients--; p.clients == 0 {
		p.end()
		delete(p.publications, p.key)
	}
}

// trigger needs the engine's lock.
func (p *publication) trigger() {
	p.triggered = cmp.Or(p.triggered, rt.Now())
	link.Signal(p.rowsCame)
}

func (p *publication) run(ctx context.Context) {
	clock, err := rt.NewAlarm()
	if err == nil {
		context.AfterFunc(ctx, func() { _ = clock.Close() })
		if p.timing.Class == sqlwire.Hard {
			err = p.reserve(ctx)
		}
	}
	p.refusal = err
	if close(p.admitted); err != nil {
		return
	}
	var pause time.Duration
	for release, number := rt.Now(), int64(1); ctx.Err() == nil; number++ {
		if p.publish(ctx, release, number); ctx.Err() == nil && p.current.Load().mayPass() {
			pause = min(max(2*pause, firstRetry), lastRetry)
		} else {
			pause = 0
		}
		if release += p.timing.Every; p.timing.On != "" {
			release = p.awaitRows(ctx, clock, release, pause)
			continue
		}
		// Periods that are over are skipped, and show as a hole in the numbers.
		if skipped := (rt.Now() - release) / p.timing.Every; skipped > 0 && ctx.Err() == nil {
			p.miss(number+1, int64(skipped), 0, "its period was over before it could start")
			release, number = release+skipped*p.timing.Every, number+int64(skipped)
		}
		clock.SleepUntil(release)
	}
}

// awaitRows returns the next release. One result answers for all the commits before it.
func (p *publication) awaitRows(ctx context.Context, clock *rt.Alarm, earliest, retryIn time.Duration) time.Duration {
	if retryIn > 0 {
		defer time.AfterFunc(retryIn, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.trigger()
		}).Stop()
	}
	select {
	case <-p.rowsCame:
		clock.SleepUntil(earliest)
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.rowsCame:
	default:
	}
	release := max(p.triggered, earliest)
	p.triggered = 0
	return release
}

func (p *publication) newRun(release time.Duration, pool *pool) *run {
	return &run{engine: p.engine, plan: p.plan, parameters: p.parameters, timing: &p.timing, release: release, pool: pool}
}

func (p *publication) runOrdinary(ctx context.Context, release time.Duration) *result {
	ctx, cancel := withDeadline(ctx, &p.timing, release)
	defer cancel()
	return p.newRun(release, p.shared).collect(ctx, largestResult)
}

func (p *publication) publish(ctx context.Context, release time.Duration, number int64) {
	var r *result
	if p.timing.Class == sqlwire.Hard {
		r = p.runHard(ctx, release)
	} else {
		r = p.runOrdinary(ctx, release)
	}
	if ctx.Err() != nil {
		return
	}
	if late := rt.Now() - release - p.timing.Deadline; p.timing.Deadline > 0 && late > 0 {
		if r.Late = late; p.timing.Class == sqlwire.Firm && r.Failure.Message == "" {
			r = failed(errMissed)
		}
	}
	r.Number = number
	close(p.current.Swap(&edition{r, make(chan struct{})}).superseded)
	p.mu.Lock()
	p.tally.Results++
	p.mu.Unlock()
	if p.timing.Deadline > 0 && (r.Late > 0 || r.Failure.Message != "") {
		p.miss(number, 1, r.Late, cmp.Or(r.Failure.Message, "its result was late"))
	}
}
