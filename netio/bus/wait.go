package bus

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// Forever is the limit of a wait that has none.
const Forever = rtps.Never

const (
	// The keeper leaves the port to callers for this long after one of them had it.
	keeperNap = 5 * time.Millisecond
	// A spinning waiter lets its process's other goroutines and threads run this often.
	yieldEvery = time.Millisecond
	// A blocking waiter parks this often, since only an idle scheduler looks at the process's other descriptors.
	parkEvery = 8 * time.Millisecond
)

// WaitMode is how a caller waits for the port.
type WaitMode uint8

// The modes.
const (
	Park  WaitMode = iota // in Go's scheduler
	Block                 // in the kernel, for as long as datagrams keep coming
	Poll
)

// blocker is a port that can wait in the kernel.
type blocker interface {
	ReceiveSoon() ([]port.Datagram, error)
}

// ErrTimeout is returned when a wait reaches its limit.
var ErrTimeout = errors.New("timed out")

// waiting decides who receives. One of the goroutines that wait is the leader: it sleeps or spins on the
// port, and wakes the others as their conditions come true. When nobody waits, the keeper leads.
type waiting struct {
	waiters      []*Waiter
	leader       *Waiter
	turns        uint64 // how often a caller has taken the lead
	keeper       Waiter
	keeperParked bool
	yieldedAt    rtps.Time // the leader's alone
}

// Waiter waits for one condition, again and again, without allocating. It serves one goroutine at a time.
type Waiter struct {
	bus    *Bus
	ready  func() bool
	wake   chan struct{}
	roused atomic.Bool

	timer   *time.Timer
	done    <-chan struct{}
	unwatch func() bool
}

func (b *Bus) newWaiter(ready func() bool) *Waiter {
	return &Waiter{bus: b, ready: ready, wake: make(chan struct{}, 1)}
}

// Await returns once ready, which runs with the bus locked, is true.
func (b *Bus) Await(ctx context.Context, limit time.Duration, ready func() bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.awaitLocked(ctx, limit, ready)
}

func (b *Bus) awaitLocked(ctx context.Context, limit time.Duration, ready func() bool) error {
	w := b.newWaiter(ready)
	defer w.forgetContext()
	return w.wait(ctx, limit)
}

// waitShared is wait for a waiter that another goroutine may be using.
func (w *Waiter) waitShared(ctx context.Context, limit time.Duration) error {
	if slices.Contains(w.bus.waiters, w) {
		return w.bus.awaitLocked(ctx, limit, w.ready)
	}
	return w.wait(ctx, limit)
}

// wait is called, and returns, with the bus locked.
func (w *Waiter) wait(ctx context.Context, limit time.Duration) error {
	b := w.bus
	if w.ready() {
		return nil
	}
	b.endBurst()
	deadline := w.watch(ctx, limit)
	b.waiters = append(b.waiters, w)
	defer w.leave()
	for !w.ready() {
		w.roused.Store(false)
		switch {
		case b.closed:
			return ErrClosed
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case deadline != Forever && b.now() >= deadline:
			return ErrTimeout
		case b.leader == nil:
			b.leader = w
			b.turns++
		case b.leader == w:
			b.lead(w, b.mode)
		default:
			if b.leader == &b.keeper {
				b.rouse(&b.keeper)
			}
			b.park(w)
		}
	}
	return nil
}

// watch has the waiter roused at its limit or at the end of ctx. The context is remembered, because a
// reader passes the same one each time.
func (w *Waiter) watch(ctx context.Context, limit time.Duration) (deadline rtps.Time) {
	if done := ctx.Done(); done != w.done {
		w.forgetContext()
		w.done, w.unwatch = done, context.AfterFunc(ctx, w.interrupt)
	}
	if limit == Forever {
		return Forever
	}
	if deadline = w.bus.now() + limit; w.timer == nil {
		w.timer = time.AfterFunc(limit, w.interrupt)
	} else {
		w.timer.Reset(limit)
	}
	return deadline
}

func (w *Waiter) forgetContext() {
	if w.unwatch != nil {
		w.unwatch()
		w.done, w.unwatch = nil, nil
	}
}

func (w *Waiter) interrupt() {
	w.bus.mu.Lock()
	defer w.bus.mu.Unlock()
	w.bus.rouse(w)
}

func (w *Waiter) leave() {
	b := w.bus
	if w.timer != nil {
		w.timer.Stop()
	}
	i := slices.Index(b.waiters, w)
	b.waiters = slices.Delete(b.waiters, i, i+1)
	if b.leader == w || b.leader == nil {
		b.passLead()
	}
}

func (b *Bus) passLead() {
	b.leader = nil
	if len(b.waiters) > 0 {
		b.rouse(b.waiters[0])
	} else if b.keeperParked {
		b.rouse(&b.keeper)
	}
}

func (b *Bus) rouse(w *Waiter) {
	w.roused.Store(true)
	if w == b.leader {
		b.port.Interrupt()
	} else {
		signal(w.wake)
	}
}

// signal wakes whoever waits on a channel of capacity 1, now or later, and never blocks.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (b *Bus) rouseAll() {
	for _, w := range b.waiters {
		b.rouse(w)
	}
	b.rouse(&b.keeper)
}

func (b *Bus) park(w *Waiter) {
	b.mu.Unlock()
	<-w.wake
	b.mu.Lock()
}

// lead unlocks the bus until it has handled a batch or is roused.
func (b *Bus) lead(w *Waiter, mode WaitMode) {
	b.mu.Unlock()
	for block := mode == Block && b.mayBlock(w); ; block = false {
		if mode == Poll {
			b.yieldNowAndThen()
		}
		b.receiving.Lock()
		if batch, err := b.receive(block); len(batch) > 0 || err != nil || w.roused.Load() {
			b.mu.Lock()
			b.handle(batch, w)
			b.receiving.Unlock()
			return
		}
		b.receiving.Unlock()
		if mode != Poll {
			b.port.Wait()
		}
		if mode == Block {
			b.yieldedAt = b.now()
		}
	}
}

// mayBlock first lets the goroutines run that would have no processor meanwhile.
func (b *Bus) mayBlock(w *Waiter) bool {
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.Gosched()
	}
	return !w.roused.Load() && b.now()-b.yieldedAt < parkEvery
}

func (b *Bus) receive(block bool) ([]port.Datagram, error) {
	if block {
		if p, can := b.port.(blocker); can {
			return p.ReceiveSoon()
		}
	}
	return b.port.Receive()
}

func (b *Bus) yieldNowAndThen() {
	if now := b.now(); now-b.yieldedAt > yieldEvery {
		b.yieldedAt = now
		rt.Yield()
	}
}

// keepUp answers peers while no caller is waiting. It stays away from callers that wait often, because
// taking the lead back from it would cost them a wake-up each time.
func (b *Bus) keepUp() {
	b.mu.Lock()
	defer b.mu.Unlock()
	var seen uint64
	for !b.closed {
		switch {
		case seen != b.turns:
			seen = b.turns
			b.mu.Unlock()
			time.Sleep(keeperNap)
			b.mu.Lock()
		case len(b.waiters) > 0:
			b.keeperParked = true
			b.park(&b.keeper)
			b.keeperParked = false
			seen--
		default:
			for b.leader = &b.keeper; len(b.waiters) == 0 && !b.closed; {
				b.keeper.roused.Store(false)
				b.lead(&b.keeper, Park)
			}
			b.passLead()
		}
	}
}
