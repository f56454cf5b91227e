package sqlbusrt

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

// Timing says when a query's answer is wanted, or how fresh. It goes anywhere among the query's arguments.
type Timing func(*sqlwire.Timing)

func within(class string, deadline time.Duration) Timing {
	return func(t *sqlwire.Timing) { t.Class, t.Deadline = class, deadline }
}

// Soft sets a deadline after which the answer still comes, with Info.Late.
func Soft(deadline time.Duration) Timing { return within(sqlwire.Soft, deadline) }

// Firm sets a deadline at which the statement is stopped, with ErrDeadline. A query that cannot make it gets ErrRefused.
func Firm(deadline time.Duration) Timing { return within(sqlwire.Firm, deadline) }

// Hard has Subscribe reserve capacity for each result, or fail with ErrRefused. A miss is an event on Alarms.
// For all three classes a deadline of 0 is the period.
func Hard(deadline time.Duration) Timing { return within(sqlwire.Hard, deadline) }

// Every has Subscribe give a result each period. With On, it is the least time between two results.
func Every(period time.Duration) Timing { return func(t *sqlwire.Timing) { t.Every = period } }

// On has Subscribe give a result whenever new rows of the topic have been committed.
func On(topic string) Timing { return func(t *sqlwire.Timing) { t.On = topic } }

// MaxAge makes an answer include everything that has been durable for that long, or else fail with ErrStale.
func MaxAge(age time.Duration) Timing {
	return func(t *sqlwire.Timing) { t.Fresh, t.MaxAge = true, age }
}

// Cost states the longest that the statement takes. One that takes longer is stopped, with ErrDeadline; for a hard
// query it is what is reserved.
func Cost(bound time.Duration) Timing { return func(t *sqlwire.Timing) { t.Cost = bound } }

// Unknown is an Age or a Lag that the recorder cannot tell.
const Unknown = sqlwire.Unknown

// Info is what an answer says of its time.
type Info struct {
	// Age is that of the newest sample, in whichever of the topics read has been quiet longest.
	Age time.Duration
	// Expired is set if the newest sample of one of them is older than that topic's validity.
	Expired bool
	// Lag says how complete the answer is: it includes everything that had been durable for that long.
	Lag time.Duration
	// Late is how long after its deadline the answer was whole, or 0. For a long answer it is set by the last Next.
	Late time.Duration
	// Number counts a subscription's results from 1. It skips those that were missed, and starts anew with the service.
	Number int64
}

func infoOf(reply *sqlwire.Reply) Info {
	f := reply.Freshness
	return Info{Age: f.Age, Expired: f.Expired, Lag: f.Lag, Late: reply.Late, Number: reply.Number}
}

// What errors.Is finds in a QueryError that has to do with time.
var (
	// ErrDeadline means that a statement was stopped at its deadline, or at its stated cost.
	ErrDeadline = errors.New("the deadline has passed")
	// ErrRefused means that a query was not run, since it could not have been on time.
	ErrRefused = errors.New("refused")
	// ErrStale means that the answer could not be as fresh as MaxAge asked.
	ErrStale = errors.New("stale")
)

var reasons = map[string]error{sqlwire.Missed: ErrDeadline, sqlwire.Refused: ErrRefused, sqlwire.Stale: ErrStale, sqlwire.Away: ErrNoService}

// QueryError is a query's refusal by the database or by the query service.
type QueryError struct {
	Code    int // MySQL's error number, or 0
	Message string
	reason  error
}

func (e *QueryError) Error() string { return e.Message }

// Unwrap returns ErrDeadline, ErrRefused, ErrStale, ErrNoService or nil.
func (e *QueryError) Unwrap() error { return e.reason }

func errorOf(f *sqlwire.Failure) error { return &QueryError{int(f.Code), f.Message, reasons[f.Reason]} }

func newRequest(text string, args []any) (r sqlwire.Request, err error) {
	if r.SQL = text; strings.TrimSpace(text) == "" {
		return r, &QueryError{Message: "the query is empty"}
	}
	for _, arg := range args {
		if timing, ok := arg.(Timing); ok {
			timing(&r.Timing)
			continue
		}
		parameter, err := sqlwire.NewParameter(arg)
		if err != nil {
			return r, fmt.Errorf("argument %d: %w", len(r.Parameters)+1, err)
		}
		r.Parameters = append(r.Parameters, parameter)
	}
	return r, r.Timing.Settle()
}
