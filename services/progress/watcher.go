package progress

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// ErrAway says that the journal is not there to ask.
var ErrAway = errors.New("the journal is not running beside the query service")

// Watcher keeps the latest news. It is safe for concurrent use.
type Watcher struct {
	onRows func(topic string)

	mu              sync.Mutex
	conn            net.Conn // nil until the journal has been heard
	topics          map[string]Topic
	tables          uint64
	asked, answered uint64
	heard           chan struct{} // closed by the next news; nil while nobody waits for it
}

// NewWatcher returns a watcher that calls onRows after each commit of a topic's rows.
func NewWatcher(onRows func(topic string)) *Watcher {
	return &Watcher{onRows: onRows, topics: map[string]Topic{}}
}

// Follow listens until ctx ends, across restarts of the journal.
func (w *Watcher) Follow(ctx context.Context, dir state.Dir) {
	for ctx.Err() == nil {
		plain, err := link.Dial(ctx, dir, "unix", Socket)
		if err != nil {
			return
		}
		conn := link.Quiet(plain)
		release := context.AfterFunc(ctx, func() { _ = conn.Close() })
		var n news
		for in := json.NewDecoder(conn); in.Decode(&n) == nil; clear(n.Topics) {
			for _, topic := range w.take(conn, &n) {
				w.onRows(topic)
			}
			// Only now, so that whoever has caught up finds what onRows did.
			w.wake(n.Asked)
		}
		release()
		_ = conn.Close()
		w.take(nil, new(news))
		w.wake(0)
	}
}

func (w *Watcher) take(conn net.Conn, n *news) (stored []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conn != conn {
		w.conn, w.asked, w.answered, w.tables = conn, 0, 0, w.tables+1
	}
	for name, now := range n.Topics {
		before := w.topics[name]
		if now.Stored == (link.Stored{}) { // the journal or insert has restarted
			now.Stored = before.Stored
		}
		if now.TablesAt != before.TablesAt {
			w.tables++
		}
		if now.Newest = max(now.Newest, before.Newest); now.RowsAt != before.RowsAt {
			stored = append(stored, name)
		}
		w.topics[name] = now
	}
	return stored
}

func (w *Watcher) wake(answered uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.answered = answered; w.heard != nil {
		close(w.heard)
		w.heard = nil
	}
}

// await returns once done, which runs under the lock, is true.
func (w *Watcher) await(ctx context.Context, done func() bool) error {
	w.mu.Lock()
	for !done() {
		if w.heard == nil {
			w.heard = make(chan struct{})
		}
		heard := w.heard
		w.mu.Unlock()
		select {
		case <-heard:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		w.mu.Lock()
	}
	w.mu.Unlock()
	return nil
}

// CatchUp returns once all that the journal knew at the call has been heard, or with ErrAway.
func (w *Watcher) CatchUp(ctx context.Context) error {
	var conn net.Conn
	var question uint64
	var lost error
	err := w.await(ctx, func() bool {
		if question == 0 {
			conn, question = w.conn, w.asked+1
		}
		if conn == nil || w.conn != conn {
			lost = ErrAway
		} else if w.asked < question && w.answered == w.asked {
			// With only one question under way, writing never waits.
			w.asked++
			_, _ = conn.Write([]byte{0}) // the reading side sees the connection end
		}
		return lost != nil || w.answered >= question
	})
	return errors.Join(err, lost)
}

// Scope is the topics that an answer depends on.
type Scope struct {
	Topics []string
	// All is set if it reads other tables too, which any topic's triggers may write to.
	All bool
}

// Await returns once the tables have every sample in scope that was durable at a time that has passed.
func (w *Watcher) Await(ctx context.Context, scope Scope, at time.Duration) error {
	for {
		err := w.CatchUp(ctx)
		if err == nil {
			return w.await(ctx, func() bool { return w.conn != nil && w.complete(scope) > at })
		}
		if !errors.Is(err, ErrAway) || w.await(ctx, func() bool { return w.conn != nil }) != nil {
			return err
		}
	}
}

// Complete returns the time, by rt.Now, up to which the tables have every durable sample in scope. It is LongAgo if
// that is not known.
func (w *Watcher) Complete(scope Scope) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.complete(scope)
}

func (w *Watcher) complete(scope Scope) time.Duration {
	if w.conn == nil && (scope.All || len(scope.Topics) > 0) {
		return LongAgo
	}
	at := rt.Now()
	note := func(t Topic) {
		if t.Behind != 0 {
			at = min(at, t.Behind)
		}
	}
	for _, name := range scope.Topics {
		note(w.topics[name])
	}
	if scope.All {
		for _, t := range w.topics {
			note(t)
		}
	}
	return at
}

// Newest returns the topic's Stored.Newest, and whether it is being kept up to date.
func (w *Watcher) Newest(topic string) (ns int64, current bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.topics[topic].Newest, w.conn != nil
}

// Tables changes whenever a topic may have got another table.
func (w *Watcher) Tables() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.tables
}
