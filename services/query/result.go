package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/query/worker"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// A kept result is sealed for each client in one piece, which has to be bounded work.
const largestResult = 1 << 20

// result is a whole answer that is kept, or why there is none. It never changes.
type result struct {
	sqlwire.Reply
	basis basis
}

// collect executes a run, and keeps its answer.
func (r *run) collect(ctx context.Context, limit int) *result {
	kept := new(result)
	r.emit = func(chunk *sqlwire.Reply) error {
		if len(chunk.Columns) > 0 {
			kept.Columns, kept.Rows = slices.Clone(chunk.Columns), nil
		}
		if kept.Rows = append(kept.Rows, chunk.Rows...); len(kept.Rows) > limit {
			return fmt.Errorf("the result is over this kind of query's limit of %d KiB: select less, or ask its SQL once", limit>>10)
		}
		return nil
	}
	if err := r.execute(ctx); err != nil {
		return failed(err)
	}
	kept.basis = r.basis
	return kept
}

func failed(err error) *result { return &result{Reply: sqlwire.Reply{Failure: worker.FailureOf(err)}} }

// mayPass reports whether it is a failure that is neither the statement's own nor its deadline's.
func (r *result) mayPass() bool {
	return r.Failure.Message != "" && r.Failure.Reason != sqlwire.Missed && (r.Failure.Code == 0 || store.MeansInterruption(r.Failure.Code))
}

// reply is the result as it stands now.
func (r *result) reply() *sqlwire.Reply {
	reply := r.Reply
	reply.Freshness = r.basis.freshness()
	return &reply
}
