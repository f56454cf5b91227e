package bus

import (
	"context"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/queue"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Info is what comes with a payload.
type Info struct {
	Writer  *wire.Endpoint
	Seq     wire.Seq
	Time    int64 // the source time, or the arrival when the writer gave none
	Arrived int64
	Change  rtps.Change // unless it is Written, the payload is at most a serialised key

	feed *feed
}

// expired is in two parts so that the first is inlined.
func (i *Info) expired() bool { return i.Writer.Lifespan > 0 && i.outlived() }

func (i *Info) outlived() bool {
	return i.Change == rtps.Written && time.Since(time.Unix(0, i.Time)) > i.Writer.Lifespan
}

// Received is a sample in a reader's queue.
type Received = queue.Item[Info]

// Reader queues the samples of the writers that it matches.
type Reader struct {
	bus       *Bus
	locals    []*rtps.Local
	links     map[*rtps.Inbound]struct{}
	inbox     inbox
	instances *rtps.Instances
	keyed     bool // its policies need the key of each sample
	arrival   *Waiter
	congested bool
	closed    bool
	lost      int64
	expired   int64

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
	r = &Reader{bus: b, links: map[*rtps.Inbound]struct{}{}, handle: handle, inbox: inbox{depth: s.Depth}, keyed: s.Keys != nil}
	r.arrival = b.newWaiter(func() bool { return r.inbox.len() > 0 || r.closed })
	notify := func(rtps.Notice) {}
	if s.Changes {
		notify = r.notice
	}
	b.Do(func(p *rtps.Participant) {
		if b.closed {
			err = ErrClosed
			return
		}
		endpoint, options := b.endpoint(&s, false)
		r.instances = p.NewInstances(endpoint, s.Keys, notify)
		r.attach(endpoint, options, func(*rtps.Remote) bool { return true })
	})
	return r, err
}

// attach announces one more endpoint that feeds the reader, with the samples of the writers that wanted accepts.
func (r *Reader) attach(endpoint *wire.Endpoint, o rtps.Options, wanted func(*rtps.Remote) bool) {
	p := r.bus.participant
	r.locals = append(r.locals, p.AddReader(endpoint, o, func(writer *rtps.Remote, link rtps.Link) func() {
		var sink rtps.Sink = rtps.Discard{}
		var source *rtps.Source
		if wanted(writer) {
			source = r.instances.Add(writer.Endpoint)
			sink = &feed{reader: r, writer: writer.Endpoint, source: source, reliable: link.Reliable}
		}
		in := p.Connect(link, sink)
		r.links[in] = struct{}{}
		return func() {
			delete(r.links, in)
			if in.Close(); source != nil {
				source.Remove()
			}
		}
	}))
}

// Take waits for the next sample and gives it to use, which runs with the bus locked and must not keep it.
func (r *Reader) Take(ctx context.Context, use func(*Received) error) error {
	r.bus.mu.Lock()
	defer r.bus.mu.Unlock()
	received := r.front()
	if received != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for ; received == nil && !r.closed; received = r.front() {
		if err := r.arrival.waitShared(ctx, Forever); err != nil {
			return err
		}
	}
	if r.closed {
		return ErrClosed
	}
	err := use(received)
	r.pop(received)
	return err
}

// front returns the oldest item that has not expired, or nil.
func (r *Reader) front() *Received {
	received := r.inbox.front()
	for ; received != nil && received.Meta.expired(); received = r.inbox.front() {
		r.expired++
		r.pop(received)
	}
	return received
}

func (r *Reader) pop(front *Received) {
	if f := front.Meta.feed; f != nil {
		f.taken++
	}
	r.inbox.pop()
	if r.congested && r.inbox.bytes() < congestedAbove/2 {
		r.congested = false
		for in := range r.links {
			in.Resume()
		}
		r.bus.finish(nil)
	}
}

// Stats is how a reader is doing.
type Stats struct {
	Queued            int64
	Lost              int64 // samples written since their writer was matched that will never be delivered
	Replaced, Expired int64
	rtps.Counts
}

// Stats returns the reader's counts.
func (r *Reader) Stats() Stats {
	r.bus.mu.Lock()
	defer r.bus.mu.Unlock()
	if !r.bus.closed {
		r.bus.participant.SetTime(r.bus.now()) // no timer runs for the later misses of a deadline
	}
	r.front() // so that what has expired is not counted as queued
	return Stats{r.inbox.len(), r.lost, r.inbox.replaced, r.expired, r.instances.Counts()}
}

// Lost is that part of Stats, without the visit to each silent instance.
func (r *Reader) Lost() int64 {
	r.bus.mu.Lock()
	defer r.bus.mu.Unlock()
	return r.lost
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
