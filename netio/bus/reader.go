package bus

import (
	"context"

	"github.com/sqlbusrt/sqlbusrt/netio/queue"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	congestedAbove = 1 << 20  // bytes queued, above which reliable writers are slowed
	fullAbove      = 16 << 20 // above which best-effort samples are dropped
)

// Info is what comes with a payload.
type Info struct {
	Writer  *wire.Endpoint
	Seq     wire.Seq
	Time    int64 // the source time, or the arrival when the writer gave none
	Arrived int64

	feed *feed
}

// Received is a sample in a reader's queue.
type Received = queue.Item[Info]

// Reader queues the samples of the writers that it matches.
type Reader struct {
	bus       *Bus
	locals    []*rtps.Local
	links     map[*rtps.Inbound]struct{}
	queue     queue.Queue[Info]
	arrival   *Waiter
	congested bool
	closed    bool
	lost      int64

	// When handle is set it gets each sample at once, with the bus locked, and nothing is queued.
	handle func(*Received)
}

// NewReader announces a reader whose samples are had from Take.
func (b *Bus) NewReader(s Spec) (*Reader, error) { return b.Handle(s, nil) }

// Handle announces a reader that gives each sample to handle, with the bus locked.
func (b *Bus) Handle(s Spec, handle func(*Received)) (r *Reader, err error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	r = &Reader{bus: b, links: map[*rtps.Inbound]struct{}{}, handle: handle}
	r.arrival = b.newWaiter(func() bool { return !r.queue.Empty() || r.closed })
	b.Do(func(*rtps.Participant) {
		if b.closed {
			err = ErrClosed
			return
		}
		endpoint, options := b.endpoint(&s, false)
		r.attach(endpoint, options, func(*rtps.Remote) bool { return true })
	})
	return r, err
}

// attach announces one more endpoint that feeds the reader, with the samples of the writers that wanted accepts.
func (r *Reader) attach(endpoint *wire.Endpoint, o rtps.Options, wanted func(*rtps.Remote) bool) {
	p := r.bus.participant
	r.locals = append(r.locals, p.AddReader(endpoint, o, func(writer *rtps.Remote, link rtps.Link) func() {
		var sink rtps.Sink = rtps.Discard{}
		if wanted(writer) {
			sink = &feed{reader: r, writer: writer.Endpoint, reliable: link.Reliable}
		}
		in := p.Connect(link, sink)
		r.links[in] = struct{}{}
		return func() {
			delete(r.links, in)
			in.Close()
		}
	}))
}

// feed is the sink for one writer's samples.
type feed struct {
	reader   *Reader
	writer   *wire.Endpoint
	reliable bool
	taken    int64 // since the last acknowledgement
}

func (f *feed) Deliver(s *rtps.Sample) bool {
	r := f.reader
	info := Info{Writer: f.writer, Seq: s.Seq, Time: s.Time, Arrived: s.Stamp.UnixNano, feed: f}
	if info.Time == wire.NoTime {
		info.Time = info.Arrived
	}
	switch {
	case s.Gone:
	case r.handle != nil:
		r.handle(&Received{Meta: info, Payload: s.Payload})
	case r.queue.Bytes() < fullAbove:
		r.queue.Push(info, s.Payload)
	case f.reliable:
		r.congested = true
		return false
	default:
		r.lost++
	}
	return true
}

func (f *feed) Lose(first, last wire.Seq, cause rtps.Cause) {
	if cause != rtps.BeforeMatch {
		f.reader.lost += last - first + 1
	}
}

// Acknowledge keeps pace with Take once the queue is long, so that the writer can tell a slow reader from a
// stuck one.
func (f *feed) Acknowledge(waiting int64) int64 {
	r := f.reader
	if r.congested = r.congested || r.queue.Bytes() > congestedAbove; r.congested {
		waiting = min(waiting, f.taken)
	}
	f.taken = 0
	return waiting
}

// Take waits for the next sample and gives it to use, which runs with the bus locked and must not keep it.
func (r *Reader) Take(ctx context.Context, use func(*Received) error) error {
	b := r.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.queue.Empty() {
		if err := r.arrival.waitShared(ctx, Forever); err != nil {
			return err
		}
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.closed {
		return ErrClosed
	}
	first := r.queue.First()
	received := r.queue.At(first)
	received.Meta.feed.taken++
	err := use(received)
	r.queue.DropBefore(first + 1)
	if r.congested && r.queue.Bytes() < congestedAbove/2 {
		r.congested = false
		for in := range r.links {
			in.Resume()
		}
		b.finish(nil)
	}
	return err
}

// Stats is how a reader is doing.
type Stats struct {
	Queued int64
	Lost   int64 // samples written since their writer was matched that will never be delivered
}

// Stats returns the reader's counts.
func (r *Reader) Stats() Stats {
	r.bus.mu.Lock()
	defer r.bus.mu.Unlock()
	return Stats{Queued: r.queue.End() - r.queue.First(), Lost: r.lost}
}

// Close ends the reader.
func (r *Reader) Close() {
	r.bus.Do(func(p *rtps.Participant) {
		for _, l := range r.locals {
			p.Remove(l)
		}
		r.closed, r.locals = true, nil
		r.arrival.forgetContext()
	})
}
