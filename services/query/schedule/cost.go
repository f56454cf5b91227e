package schedule

import (
	"slices"
	"time"
)

const (
	remembered = 8192
	recentRuns = 8
	// A query is refused for its own cost only after this many runs, and even then gets a try now and then.
	convincingRuns = 3
	retryAfter     = time.Second
)

// Estimate is how long a query takes. Each figure is 0 while it is unknown.
type Estimate struct {
	Typical time.Duration
	// Floor is the quickest that its like has lately been, and Least what this very query will surely take.
	Floor, Least time.Duration
}

// Brief reports whether the query is quicker run than queued, so that the concurrency limit passes it over.
func (e Estimate) Brief() bool {
	const briefCost = 2 * time.Millisecond
	return e.Floor > 0 && e.Floor <= briefCost && e.Typical <= 4*briefCost
}

// Known returns the estimate of a declared cost, which is a worst case and so no ground for a refusal.
func Known(cost time.Duration) Estimate { return Estimate{Typical: cost, Floor: cost} }

// Query names a query to Costs: by its shape, without literals, and exactly, with them and its parameters.
type Query struct{ Shape, Exact uint64 }

// Costs learns what queries cost, in fixed memory.
type Costs struct{ shapes, exact [remembered]history }

type history struct {
	key     uint64
	runs    int
	recent  [recentRuns]time.Duration
	lastTry time.Duration
	size    Size
}

func find(table *[remembered]history, key uint64) *history {
	h := &table[key%remembered]
	if h.key != key {
		*h = history{key: key}
	}
	return h
}

// Estimate says what a query that is about to be submitted will cost.
func (c *Costs) Estimate(now time.Duration, q Query) (e Estimate) {
	exact := find(&c.exact, q.Exact)
	h := exact
	if h.runs == 0 {
		if h = find(&c.shapes, q.Shape); h.runs == 0 {
			return e
		}
	}
	recent := h.recent[:min(h.runs, recentRuns)]
	for _, took := range recent {
		e.Typical += took
	}
	e.Typical, e.Floor = e.Typical/time.Duration(len(recent)), slices.Min(recent)
	if exact.runs >= convincingRuns && now-exact.lastTry < max(retryAfter, 10*e.Floor) {
		e.Least = e.Floor
	} else {
		exact.lastTry = now
	}
	return e
}

// Learn notes a run. One that was cut short counts only if it had taken about as long as the one before.
func (c *Costs) Learn(now time.Duration, q Query, took time.Duration, whole bool) {
	for _, h := range []*history{find(&c.shapes, q.Shape), find(&c.exact, q.Exact)} {
		if last := h.recent[(h.runs+recentRuns-1)%recentRuns]; whole || took > last*9/10 {
			h.recent[h.runs%recentRuns], h.runs, h.lastTry = max(took, 1), h.runs+1, now
		}
	}
}

// Size says what is known of the answers of a query's shape.
type Size int

// The sizes.
const (
	Unknown Size = iota
	Small        // each has fitted one chunk
	Bulky
)

// Size returns what NoteSize has been told.
func (c *Costs) Size(q Query) Size { return find(&c.shapes, q.Shape).size }

// NoteSize notes an answer. A shape stays Bulky once it has been.
func (c *Costs) NoteSize(q Query, size Size) {
	h := find(&c.shapes, q.Shape)
	h.size = max(h.size, size)
}
