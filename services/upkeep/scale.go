package upkeep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	// A stretch holds about this part of the limit at most, which is how much more than the limit may stay.
	stretchesInLimit = 64
	// The tables are weighed afresh once this part of their rows has arrived behind the walk,
	unseenPart = 20
	// or, in case the owner has deleted some, while rows arrive and that takes no more than this part of the time.
	reweighPart  = 50
	leastReweigh = 10 * time.Second
)

// scale finds the time from which a topic's rows fill its limit. It walks each table once, oldest rows first,
// and then stays at its end. Rows that it has missed only make it keep more.
type scale struct {
	db        *store.Store
	keeper    *store.Keeper
	limit     int64
	walks     []*walk
	stretches []store.Stretch // of all tables, the latest start first
	rowBytes  int64           // in the last stretch

	// These start again with each weighing.
	work     time.Duration
	finished time.Time // when all walks first reached their ends
	loaded   int64     // rows offered to the tables up to then
	seen     int64     // rows walked since then
}

type walk struct {
	table string
	from  time.Time
	atEnd bool
}

func (s *scale) include(table string) {
	s.walks = append(s.walks, &walk{table: table, from: store.Dawn})
}

// cutoff returns the latest time from which on the rows that have been weighed reach the limit.
func (s *scale) cutoff() time.Time {
	var bytes int64
	for i, stretch := range s.stretches {
		if bytes += stretch.Bytes; bytes >= s.limit {
			s.stretches = s.stretches[:i+1]
			return stretch.From
		}
	}
	return store.Dawn
}

func (s *scale) step(ctx context.Context, rows int) (store.Step, error) {
	i := slices.IndexFunc(s.walks, func(w *walk) bool { return !w.atEnd })
	if i < 0 {
		return store.Step{More: s.endRound()}, nil
	}
	w, start := s.walks[i], time.Now()
	fitting := int(min(int64(rows), s.limit/stretchesInLimit/max(s.rowBytes, 1)+1))
	stretch, step, err := s.keeper.Weigh(ctx, w.table, w.from, fitting)
	if err != nil && !errors.Is(err, store.ErrNoTable) {
		return step, err
	}
	if stretch.Rows > 0 {
		w.from, s.rowBytes, s.seen = stretch.Before, stretch.Bytes/stretch.Rows, s.seen+stretch.Rows
		s.add(stretch)
	}
	if s.finished.IsZero() {
		s.work += time.Since(start)
	}
	if fitting < rows && step.Work < stepTarget {
		step.Work = 0 // it says nothing about a step of that many rows
	}
	w.atEnd, step.More = !step.More, true
	return step, nil
}

// add joins a small stretch to the one before it. Its bytes then count as older than they are, which errs
// towards keeping.
func (s *scale) add(stretch store.Stretch) {
	i, _ := slices.BinarySearchFunc(s.stretches, stretch.From, func(s store.Stretch, from time.Time) int { return from.Compare(s.From) })
	if i < len(s.stretches) && s.stretches[i].Bytes+stretch.Bytes <= s.limit/stretchesInLimit {
		s.stretches[i].Bytes += stretch.Bytes
		s.stretches[i].Rows += stretch.Rows
		return
	}
	s.stretches = slices.Insert(s.stretches, i, stretch)
}

// endRound sends the walks on from their ends, or back to their starts, which it reports.
func (s *scale) endRound() (again bool) {
	var loaded, rows int64
	for _, w := range s.walks {
		loaded += s.db.Loaded(w.table)
	}
	for _, stretch := range s.stretches {
		rows += stretch.Rows
	}
	if s.finished.IsZero() {
		s.finished, s.loaded, s.seen = time.Now(), loaded, 0
	}
	arrived := loaded - s.loaded
	again = arrived-s.seen > rows/unseenPart || arrived+s.seen > 0 && time.Since(s.finished) > max(reweighPart*s.work, leastReweigh)
	for _, w := range s.walks {
		if w.atEnd = false; again {
			w.from = store.Dawn
		}
	}
	if again {
		s.stretches, s.work, s.finished = nil, 0, time.Time{}
	}
	return again
}
