// Package bus runs the RTPS state machine on a port, for any number of goroutines.
//
// A sample passes between no threads. Write sends on its caller's goroutine, and a goroutine that waits
// for anything receives for everyone until its own wait is over (see wait.go):
//
//	Write ─▶ history ─▶ outbox ─▶ port        port ─▶ participant ─▶ reader's queue ─▶ Take
package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/seal"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	defaultLease = 10 * time.Second
	maxUserData  = 1000 // an announcement has to fit one datagram

	// Nothing tells a newcomer that every participant has answered, so it gives them this long.
	greetingTime = 25 * time.Millisecond
	maxSettle    = 2 * time.Second
)

// ErrClosed is returned once a bus, or one of its endpoints, has been closed.
var ErrClosed = errors.New("closed")

// Options are how a participant differs from the usual one.
type Options struct {
	Wait     WaitMode
	Lease    time.Duration
	UserData []byte
	Prefix   wire.Prefix
	DataPort uint16 // another process takes this participant's user data there

	// Setup runs before the first datagram is handled, to set the participant's callbacks.
	Setup func(*rtps.Participant)
}

// Bus is one participant.
type Bus struct {
	Network *Network
	Key     *seal.Key // nil without a site key

	port  port.Port
	mode  WaitMode
	epoch time.Time

	receiving sync.Mutex // guards the port's buffers; whoever holds mu may only try for it

	mu          sync.Mutex
	participant *rtps.Participant
	writers     map[*Writer]struct{}
	flushed     map[*Writer]wire.Seq // up to where each was flushed, until that is visible
	closed      bool
	receivedAt  rtps.Time
	timer       *time.Timer
	timerAt     rtps.Time
	waiting
	batching

	background sync.WaitGroup
}

// Join opens the configured bus.
func Join(ctx context.Context, c *configs.Config, o Options) (*Bus, error) {
	if len(o.UserData) > maxUserData {
		return nil, fmt.Errorf("user data of %d bytes is over the limit of %d", len(o.UserData), maxUserData)
	}
	key, err := seal.Load(c.KeyFile, c.MakesKey())
	if err != nil {
		return nil, err
	}
	network, err := NewNetwork(ctx, c.Bus)
	if err != nil {
		return nil, err
	}
	udp, err := network.listen()
	if err != nil {
		return nil, fmt.Errorf("opening the bus: %w", err)
	}
	return Open(udp, network, key, o), nil
}

// Open starts a participant on a port, which it then owns.
func Open(p port.Port, network *Network, key *seal.Key, o Options) *Bus {
	b := &Bus{
		Network: network, Key: key, port: p, mode: o.Wait, epoch: time.Now(),
		writers: map[*Writer]struct{}{}, flushed: map[*Writer]wire.Seq{}, timerAt: rtps.Never,
	}
	b.keeper.wake, b.burstStarted = make(chan struct{}, 1), make(chan struct{}, 1)
	// A datagram that cannot be sent is one more that the network lost.
	engine := rtps.NewEngine(cmp.Or(o.Prefix, NewPrefix()), network.DatagramSize(), func(batch []port.Datagram) { _ = p.Send(batch) })
	b.participant = rtps.NewParticipant(engine, rtps.Config{
		Domain: network.Domain, Lease: cmp.Or(o.Lease, defaultLease), UserData: o.UserData,
		Addr: netip.AddrPortFrom(network.Addr(), p.Addr().Port()), DataPort: o.DataPort,
		Seek: network.seek(), Probe: network.wellKnown(loopback, localIndexes), Allowed: network.Allowed,
		WallClock: func() int64 { return time.Now().UnixNano() },
	})
	b.timer = time.AfterFunc(rtps.Never, b.onTimer)
	b.Do(func(participant *rtps.Participant) {
		if o.Setup != nil {
			o.Setup(participant)
		}
	})
	b.background.Go(b.keepUp)
	b.background.Go(b.finishBursts)
	return b
}

// Prefix names the participant.
func (b *Bus) Prefix() wire.Prefix { return b.participant.Prefix() }

// Do runs f with the bus locked, as the participant's callbacks and waiters' conditions also are.
func (b *Bus) Do(f func(*rtps.Participant)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.participant.SetTime(b.now())
	f(b.participant)
	b.finish(nil)
}

// Settle waits until the participants that were there have been heard, and know this one's endpoints. It
// gives up on those that do not answer.
func (b *Bus) Settle(ctx context.Context) error {
	for _, phase := range []struct {
		limit time.Duration
		ready func() bool
	}{
		{greetingTime - b.now(), func() bool { return false }},
		{maxSettle, b.participant.Settled},
	} {
		if err := b.Await(ctx, phase.limit, phase.ready); err != nil && !errors.Is(err, ErrTimeout) {
			return err
		}
	}
	return nil
}

// Close gives readers a moment to get what was written, and then leaves the bus.
func (b *Bus) Close() error {
	b.linger(b.writers)
	open := false
	b.Do(func(p *rtps.Participant) {
		if open = !b.closed; open {
			for w := range b.writers {
				w.Remove()
			}
			p.Leave()
			p.Flush()
			b.closed = true
			b.timer.Stop()
			close(b.burstStarted)
			b.rouseAll()
		}
	})
	if !open {
		return nil
	}
	b.background.Wait()
	return b.port.Close()
}

func (b *Bus) now() rtps.Time { return time.Since(b.epoch) }

// handle takes a batch from the port, and runs the timers.
func (b *Bus) handle(batch []port.Datagram, self *Waiter) {
	if b.closed {
		return
	}
	b.receivedAt = b.now()
	b.participant.SetTime(b.receivedAt)
	for i := range batch {
		if b.Network.Allowed(batch[i].Addr.Addr()) {
			b.participant.Handle(&batch[i])
		}
	}
	b.participant.Advance(b.receivedAt)
	b.finish(self)
}

// catchUp handles what has arrived, unless another goroutine is doing so. A writer that never waits needs
// it, since under real-time scheduling no other goroutine may get to run.
func (b *Bus) catchUp() {
	if b.receiving.TryLock() {
		batch, _ := b.port.Receive() // the port fails only once it is closed
		b.handle(batch, nil)
		b.receiving.Unlock()
	}
}

// finish follows every change to the participant: it sends, sets the timer and wakes those who can go on.
func (b *Bus) finish(self *Waiter) {
	if b.closed {
		return
	}
	b.participant.Flush()
	if at := b.participant.Deadline(); at < b.timerAt {
		b.timerAt = at
		b.timer.Reset(at - b.now())
	}
	for _, w := range b.waiters {
		if w != self && !w.roused.Load() && w.ready() {
			b.rouse(w)
		}
	}
}

func (b *Bus) onTimer() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timerAt = rtps.Never
	b.catchUp() // first, so that nothing is asked for again that has already come
	b.handle(nil, nil)
}
