package journal

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/progress"
	"github.com/sqlbusrt/sqlbusrt/services/record"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
)

// A topic remembers the sequence numbers of this many of its latest writers.
const maxWriters = 10000

// writer is how far one writer's samples have come.
type writer struct {
	id       [16]byte
	last     wire.Seq // every number up to here is in the journal, as a sample or in a gap
	lastLost wire.Seq
	arrived  int64

	visible  wire.Seq
	probe    wire.Seq // it becomes visible once insert has passed probeEnd
	probeEnd int64
	touched  bool // by the commit under way
}

// topic stores each of its writers' numbers exactly once.
type topic struct {
	info    shard.Info
	file    *shard.Appender
	writers map[[16]byte]*writer
	recent  *writer
	touched []*writer
	unseen  map[[16]byte]struct{} // those with samples that are not visible yet

	checkpointEnd  int64
	committed      int64
	waitingSince   time.Time // for insert to take some of the backlog
	stuck, refused bool
	waiting        progress.Backlog
	stored         link.Stored
	added          int64 // by the commit under way
	samples        int64 // since the service started
}

// open recovers the topic's state from its shard, forgetting whatever was not durable.
func (t *topic) open(folder shard.Folder) error {
	t.writers, t.recent, t.touched, t.added = map[[16]byte]*writer{}, nil, nil, 0
	file, mustRoll, err := folder.Append(t.info.ID, func(r *record.Record) { t.writer(r.Writer).advance(r) })
	if err != nil {
		return err
	}
	if t.file = file; mustRoll {
		if err := t.roll(); err != nil {
			return errors.Join(err, t.close())
		}
	}
	return nil
}

func (t *topic) close() error {
	if t.file == nil {
		return nil
	}
	defer func() { t.file = nil }()
	return t.file.Close()
}

func (t *topic) writer(id [16]byte) *writer {
	if t.recent == nil || t.recent.id != id {
		if t.recent = t.writers[id]; t.recent == nil {
			t.recent = &writer{id: id}
			t.writers[id] = t.recent
		}
	}
	return t.recent
}

func (w *writer) advance(r *record.Record) {
	w.last, w.arrived = r.Seq, r.Arrived
	switch r.Kind {
	case record.Gap:
		w.last, w.lastLost = r.Last, r.Last
	case record.Checkpoint:
		w.lastLost = r.Last
	}
}

// add stores what is new in a record from the ring.
func (t *topic) add(r *record.Record) error {
	w := t.writer(r.Writer)
	if !w.touched {
		w.touched, t.touched = true, append(t.touched, w)
	}
	if r.Kind == record.Matched || max(r.Seq, r.Last) <= w.last {
		return nil
	}
	if r.Seq > w.last+1 { // a ring was lost with both of its processes
		missed := record.Record{Kind: record.Gap, Cause: record.RecorderAway, Stream: r.Stream, Writer: r.Writer, Seq: w.last + 1, Last: r.Seq - 1, Arrived: r.Arrived}
		if err := t.add(&missed); err != nil {
			return err
		}
	}
	stored := *r
	switch stored.Seq = w.last + 1; {
	case r.Kind == record.Sample:
		t.added++
	case r.Cause == record.BeforeMatch && w.last > 0:
		stored.Cause = record.RecorderAway
	}
	w.advance(&stored)
	return t.file.Add(&stored)
}

func (t *topic) roll() error {
	writers := slices.SortedFunc(maps.Values(t.writers), func(a, b *writer) int { return cmp.Compare(b.arrived, a.arrived) })
	for _, w := range writers[min(len(writers), maxWriters):] {
		delete(t.writers, w.id)
		t.recent = nil
	}
	err := t.file.Roll(func(yield func(*record.Record) bool) {
		for _, w := range writers[:len(t.writers)] {
			if !yield(&record.Record{Kind: record.Checkpoint, Writer: w.id, Seq: w.last, Last: w.lastLost, Arrived: w.arrived}) {
				return
			}
		}
	})
	t.checkpointEnd = t.file.End()
	return err
}

// synced appends the marks of the writers that the last commit touched.
func (t *topic) synced(marks []link.Mark, down bool) []link.Mark {
	for _, w := range t.touched {
		w.touched = false
		marks = append(marks, t.mark(w, down))
	}
	t.touched, t.samples, t.added = t.touched[:0], t.samples+t.added, 0
	return marks
}

// progressed appends the marks that insert's progress, or its failure, may have changed.
func (t *topic) progressed(marks []link.Mark, down bool) []link.Mark {
	for id := range t.unseen {
		marks = append(marks, t.mark(t.writer(id), down))
	}
	return marks
}

func (t *topic) mark(w *writer, down bool) link.Mark {
	for w.visible < w.last && w.probeEnd <= t.committed {
		w.visible = w.probe
		w.probe, w.probeEnd = w.last, t.file.End()
	}
	if w.visible == w.last {
		w.probeEnd = 0
		delete(t.unseen, w.id)
	} else {
		t.unseen[w.id] = struct{}{}
	}
	return link.Mark{
		Writer:   wire.GUIDFrom(w.id),
		Progress: wire.Progress{Durable: w.last, LastLost: w.lastLost, Visible: w.visible, DatabaseDown: down || t.stuck, Refused: t.refused},
	}
}

// size returns what the topic takes on disk, and the part that is not in the database yet.
func (t *topic) size() (kept, backlog int64) {
	if t.file == nil {
		return 0, 0
	}
	return t.file.End() - t.file.Start(), max(0, t.file.End()-max(t.committed, t.file.Start()))
}
