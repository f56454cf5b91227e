package rtps

import (
	"net/netip"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/queue"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// WriterConfig is how a Writer keeps its samples.
type WriterConfig struct {
	Backlog        int  // bounds the history, in bytes
	TransientLocal bool // keep each instance's newest sample, or Depth of them, for late readers
	UntilDurable   bool // keep samples until a recorder has them on disk, as far as Backlog allows
	Lossless       bool // wait for a recorder rather than drop what is not durable

	// Recorders are exempt from these. Zero sets no limit.
	Depth     int  // other readers are owed only this many of each instance's newest samples, and are never waited for
	Lifespan  Time // after a sample's source time, by WallClock
	WallClock func() int64

	Deadline Time

	// Authentic judges a recorder's mark. When it is nil every mark is believed.
	Authentic func(recorder wire.Prefix, mark wire.Mark) bool
}

// Subscription is a match between a local writer and a remote reader.
type Subscription struct {
	Reader   wire.GUID
	Addr     netip.AddrPort
	Reliable bool
	Replay   bool // the reader wants the latched samples
	Recorder bool // the reader is a recorder, and is offered the backlog
	Lossless bool // the recorder was told to slow writers rather than lose samples
	Trusted  bool // the recorder's marks count
}

// Writer numbers samples, and keeps them until no reader needs them.
type Writer struct {
	WriterConfig
	engine   *Engine
	id       wire.EntityID
	history  queue.Queue[written] // sample n is item n-1
	latches  latches
	readers  []*outbound
	byReader map[wire.GUID]*outbound

	durable  wire.Seq      // a recorder has accounted for every sample up to here
	lastLost wire.Seq      // the highest that it counted as lost
	marked   wire.Progress // the latest mark, which stands while there is no recorder

	deadlines     deadlines
	beacons       []*beacon // those by topic
	offered       *beacon
	withdraw      func()
	earlierLapses int64 // of a beacon that it shares with older writers
}

// NewWriter adds a writer to the engine.
func (e *Engine) NewWriter(id wire.EntityID, config WriterConfig) *Writer {
	w := &Writer{
		WriterConfig: config, engine: e, id: id,
		latches: latches{depth: max(config.Depth, 1), byKey: map[Key]*ring{}}, byReader: map[wire.GUID]*outbound{},
	}
	w.deadlines.start(e, config.Deadline, nil)
	e.writers[id] = w
	return w
}

// Last is the number of the newest sample, or 0.
func (w *Writer) Last() wire.Seq { return w.history.End() }

func (w *Writer) first() wire.Seq { return w.history.First() + 1 }

// Match starts sending to a reader.
func (w *Writer) Match(s Subscription) {
	o := newOutbound(w, s)
	w.readers = append(slices.Clip(w.readers), o)
	w.byReader[s.Reader] = o
	if s.Reliable {
		o.heartbeat()
	} else {
		o.push()
	}
}

// Unmatch stops sending to a reader.
func (w *Writer) Unmatch(reader wire.GUID) {
	if o := w.byReader[reader]; o != nil {
		o.timer.stop()
		delete(w.byReader, reader)
		w.readers = without(w.readers, o)
		w.trim()
	}
}

// MakeRoom reports whether a payload of this size may be added. To make room it drops samples that are
// kept only for a recorder's sake, or that readers are not owed; when it fails, a reader has to catch up first.
func (w *Writer) MakeRoom(size int) bool {
	full := func() bool { return w.history.Bytes()+size > w.Backlog && !w.history.Empty() }
	if !full() {
		return true
	}
	for spare, spareIfExpired := w.dispensable(); full() && w.first() <= spareIfExpired; {
		if w.first() > spare && !w.expired(w.history.At(w.history.First())) {
			break
		}
		w.history.DropBefore(w.history.First() + 1)
	}
	return !full()
}

// Add puts a sample in the history. Nothing is sent until Push.
func (w *Writer) Add(sourceTime int64, key Key, payload []byte) {
	w.add(written{time: sourceTime}, key, payload)
}

// End is Add for the end of an instance, which names names to readers: its key hash, and then any serialised key.
func (w *Writer) End(sourceTime int64, key Key, end wire.End, names []byte) {
	w.add(written{time: sourceTime, end: end}, key, names)
}

func (w *Writer) add(meta written, key Key, payload []byte) {
	if len(w.beacons)+len(w.engine.beacons) > 0 && w.id.User() {
		w.Assert()
	}
	w.history.Push(meta, payload)
	if w.TransientLocal || w.Depth > 0 {
		w.latches.add(key, w.Last(), meta, payload)
	}
	if w.Deadline > 0 {
		w.deadlines.check() // the timer may not have had its turn
		if meta.end == 0 {
			w.deadlines.renew(key)
		} else {
			w.deadlines.forget(key)
		}
	}
}

func (w *Writer) expired(e *entry) bool {
	return w.Lifespan > 0 && e.Meta.end == 0 && Time(w.WallClock()-e.Meta.time) > w.Lifespan
}

// Broken returns how often a writer from AddWriter has missed its deadline, and lost its liveliness.
func (w *Writer) Broken() (deadlines, leases int64) {
	return w.deadlines.missed(), w.offered.lapses - w.earlierLapses
}

// Push queues what each reader's window has room for.
func (w *Writer) Push() {
	for _, o := range w.readers {
		o.push()
	}
	w.trim()
}

// dispensable returns the last sample that may be dropped without breaking a promise, and the last that may be
// once it has expired.
func (w *Writer) dispensable() (last, lastIfExpired wire.Seq) {
	if last = w.Last(); w.Lossless {
		last = w.durable
	}
	lastIfExpired = last
	for _, o := range w.readers {
		if o.mayHoldUp() {
			if last = min(last, o.doneWith()); o.Recorder {
				lastIfExpired = min(lastIfExpired, o.doneWith())
			}
		}
	}
	return last, lastIfExpired
}

// trim drops the samples that nobody has a use for.
func (w *Writer) trim() {
	last, known := w.Last(), w.Last()
	if w.UntilDurable {
		last = w.durable
	}
	for _, o := range w.readers {
		if last = min(last, o.doneWith()); o.skips() {
			known = min(known, o.doneWith())
		}
	}
	w.history.DropBefore(last)
	if len(w.latches.ended) > 0 {
		w.latches.forgetEnded(known, w.Backlog)
	}
}

// Status is how a writer stands with its readers.
type Status struct {
	Readers   int // that have confirmed the match, recorders apart
	Recorders int // whose marks count
	Strangers int // recorders of another site

	Acknowledged   wire.Seq // by every reader that answers
	Durable        wire.Seq
	LastLost       wire.Seq
	Visible        wire.Seq // in the table of every recorder
	VisibleWhereUp wire.Seq // the same, leaving out those whose database is down
	Refused        bool     // a database that is up refuses the rows
}

// Status sums up the matches.
func (w *Writer) Status() Status {
	s := Status{Acknowledged: w.Last(), Durable: w.durable, LastLost: w.lastLost, Visible: w.durable, VisibleWhereUp: w.durable}
	for _, o := range w.readers {
		switch {
		case o.Trusted:
			s.Recorders++
			s.include(o.progress)
		case o.Recorder:
			s.Strangers++
		case o.confirmed:
			s.Readers++
		}
		if o.confirmed || o.responsive() {
			s.Acknowledged = min(s.Acknowledged, o.acked)
		}
	}
	if s.Recorders == 0 {
		s.include(w.marked)
	}
	return s
}

func (s *Status) include(p wire.Progress) {
	s.Refused = s.Refused || p.Refused && p.Visible < p.Durable
	if s.Visible = min(s.Visible, p.Visible); !p.DatabaseDown {
		s.VisibleWhereUp = min(s.VisibleWhereUp, p.Visible)
	}
}

// Solicit asks every reader that is behind to say at once how far it is.
func (w *Writer) Solicit() {
	for _, o := range w.readers {
		if o.Reliable && o.outstanding() {
			o.heartbeat()
		}
	}
}

// settled reports whether every reader that answers has everything.
func (w *Writer) settled() bool {
	return !slices.ContainsFunc(w.readers, func(o *outbound) bool {
		return o.responsive() && (!o.confirmed || o.acked < w.Last())
	})
}

// remove takes the writer out of its engine. A reader that is behind is told of all samples, so that it can
// count those it will not get.
func (w *Writer) remove() {
	for _, o := range w.readers {
		if o.Reliable && o.acked < w.Last() {
			o.sent = w.Last()
			o.heartbeat()
		}
		w.Unmatch(o.Reader)
	}
	w.withdraw()
	w.deadlines.stop()
	delete(w.engine.writers, w.id)
}
