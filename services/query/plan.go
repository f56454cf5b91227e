package query

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/query/schedule"
	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

const (
	mostPlanBytes = 8 << 20
	planOverhead  = 512
)

// plans remembers what the worker has said of statements, so that a known query never waits for it.
type plans struct {
	byText map[string]*plan
	bytes  int
}

// plan is a statement that may run.
type plan struct {
	*guard.Description
	sql  string
	name string        // if it was asked for by one
	cost time.Duration // if it is declared
	hash uint64
}

// plan checks a request's SQL, or finds a declared query by its name.
func (e *engine) plan(ctx context.Context, r *sqlwire.Request) (*plan, error) {
	p, err := e.planFor(ctx, r.SQL)
	if err == nil && p.Parameters != len(r.Parameters) {
		return nil, fmt.Errorf(`the query needs one parameter for each "?", which makes %d, and has got %d`, p.Parameters, len(r.Parameters))
	}
	return p, err
}

func (e *engine) planFor(ctx context.Context, text string) (*plan, error) {
	e.mu.Lock()
	p := e.plans.byText[text]
	e.mu.Unlock()
	if p != nil {
		return p, nil
	}
	p, err := e.makePlan(ctx, text)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.plans.bytes += 2*len(text) + planOverhead; e.plans.byText == nil || e.plans.bytes > mostPlanBytes {
		e.plans.byText, e.plans.bytes = map[string]*plan{}, 0
	}
	e.plans.byText[text] = p
	return p, nil
}

func (e *engine) makePlan(ctx context.Context, text string) (p *plan, err error) {
	p = &plan{sql: text}
	if name := strings.TrimSpace(text); configs.QueryName.MatchString(name) {
		declared, err := e.declared(name)
		if err != nil {
			return nil, err
		}
		p.name, p.sql, p.cost = name, declared.SQL, declared.Cost.Duration
	}
	if p.Description, err = e.worker.Check(ctx, p.sql); err != nil {
		return nil, err
	}
	p.hash = xxhash.Sum64String(p.Canonical)
	return p, nil
}

func (e *engine) declared(name string) (*configs.Declared, error) {
	names := []string{"none"}
	for i, d := range e.config.Query.Declared {
		if names = append(names[:i], d.Name); d.Name == name {
			return &d, nil
		}
	}
	return nil, fmt.Errorf("%.100q is neither a SELECT nor a declared query; the configuration has %s", name, strings.Join(names, ", "))
}

func appendParameters(key []byte, parameters []sqlwire.Parameter) []byte {
	for _, p := range parameters {
		key = append(binary.AppendUvarint(append(append(key, p.Kind...), 0), uint64(len(p.Value))), p.Value...)
	}
	return key
}

func (p *plan) query(parameters []sqlwire.Parameter) schedule.Query {
	var room [128]byte
	return schedule.Query{Shape: p.Shape, Exact: xxhash.Sum64(appendParameters(binary.LittleEndian.AppendUint64(room[:0], p.hash), parameters))}
}
