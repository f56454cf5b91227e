package service

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/rt"
)

const (
	pingsPerTimeout = 4
	// With no watchdog to feed, loops are hardly ever woken for it.
	unwatchedInterval = time.Hour
)

var ping = []byte(daemon.SdNotifyWatchdog)

// Watchdog tells systemd that a service's loop is alive. Outside systemd it does nothing.
type Watchdog struct {
	interval time.Duration
	due      atomic.Int64 // on rt.Now's clock
	excuses  atomic.Int32

	// The library would dial for each ping, which allocates and may block.
	socket  int
	systemd *unix.SockaddrUnix // nil when nobody watches
	sending sync.Mutex         // Sendto writes to the address
}

// NewWatchdog reads systemd's variables. What it returns lasts as long as the process, since a service
// is still watched while it drains.
func NewWatchdog() (*Watchdog, error) {
	w := &Watchdog{interval: unwatchedInterval}
	timeout, err := daemon.SdWatchdogEnabled(false)
	if address := os.Getenv("NOTIFY_SOCKET"); err == nil && timeout > 0 && address != "" {
		w.interval, w.systemd = timeout/pingsPerTimeout, &unix.SockaddrUnix{Name: address}
		w.socket, err = unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("systemd's watchdog: %w", err)
	}
	w.Probe(func() bool { return w.excuses.Load() > 0 })
	return w, nil
}

// Feed is for the service's loop to call on each turn, with rt.Now. It returns the time by which it wants
// the next call. It neither allocates nor blocks, and makes a system call only when a ping is due.
func (w *Watchdog) Feed(now time.Duration) (due time.Duration) {
	if due = time.Duration(w.due.Load()); now < due {
		return due
	}
	due = now + w.interval
	w.due.Store(int64(due))
	if w.systemd != nil && w.sending.TryLock() {
		_ = unix.Sendto(w.socket, ping, 0, w.systemd) // several more follow before the timeout
		w.sending.Unlock()
	}
	return due
}

// Probe feeds the watchdog whenever alive returns true. It suits a service that has no single loop.
func (w *Watchdog) Probe(alive func() bool) {
	if w.systemd == nil {
		return
	}
	go func() {
		for range time.Tick(w.interval / 2) {
			if alive() {
				w.Feed(rt.Now())
			}
		}
	}()
}

// Excuse keeps the watchdog fed during a wait for the disk or another process, which a restart would not shorten.
func (w *Watchdog) Excuse(wait func()) {
	w.excuses.Add(1)
	defer w.excuses.Add(-1)
	wait()
}
