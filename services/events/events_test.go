package events

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/services/mariadb"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb/mariadbtest"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a running relay, and a user's connections to its database.
type rig struct {
	*Relay
	t    testing.TB
	user *sql.DB
}

func newRig(t testing.TB, dir state.Dir) *rig {
	db, err := store.Open(t.Context(), store.Target{Dir: dir})
	must(t, err)
	connector, err := mysql.NewConnector(mariadb.Config(dir))
	must(t, err)
	r := &rig{Relay: NewRelay(db), t: t, user: sql.OpenDB(connector)}
	var running sync.WaitGroup
	running.Go(func() { r.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		must(t, errors.Join(db.Close(), r.user.Close()))
	})
	r.exec("CREATE TABLE IF NOT EXISTS calls (topic TEXT, payload LONGTEXT)")
	r.exec("CREATE TRIGGER IF NOT EXISTS tell AFTER INSERT ON calls FOR EACH ROW CALL sqlbus_emit(NEW.topic, NEW.payload)")
	return r
}

func (r *rig) exec(statement string) {
	r.t.Helper()
	_, err := r.user.ExecContext(r.t.Context(), statement)
	must(r.t, err)
}

// emit commits the numbers first to last, each followed by so many spaces.
func (r *rig) emit(topic string, first, last, spaces int) {
	r.t.Helper()
	r.exec(fmt.Sprintf("INSERT INTO calls SELECT '%s', concat(seq, space(%d)) FROM seq_%d_to_%d", topic, spaces, first, last))
}

// follower takes a batch only when the test asks for one.
type follower struct {
	t        testing.TB
	batches  chan []Event
	ended    chan error
	position int64
	held     []Event
}

func (r *rig) follow(topic string, after int64) *follower {
	f := &follower{t: r.t, batches: make(chan []Event), ended: make(chan error, 1)}
	first, ctx := make(chan int64, 1), r.t.Context()
	go func() {
		f.ended <- r.Follow(ctx, topic, after, func(position int64, events []Event) error {
			if len(events) == 0 {
				first <- position
				return nil
			}
			select {
			case f.batches <- events:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
	}()
	select {
	case f.position = <-first:
	case err := <-f.ended:
		r.t.Fatal(err)
	}
	return f
}

func (f *follower) next() Event {
	f.t.Helper()
	if len(f.held) == 0 {
		select {
		case f.held = <-f.batches:
		case err := <-f.ended:
			f.t.Fatal(err)
		case <-time.After(time.Minute):
			f.t.Fatal("no event after ", f.position)
		}
		var bytes int
		for _, e := range f.held {
			bytes += len(e.JSON)
		}
		if bytes > 2<<20 {
			f.t.Errorf("a batch of %d bytes", bytes)
		}
	}
	e := f.held[0]
	if e.ID <= f.position {
		f.t.Fatalf("event %d follows %d", e.ID, f.position)
	}
	f.held, f.position = f.held[1:], e.ID
	return e
}

func (f *follower) expect(first, last int) {
	f.t.Helper()
	for want := first; want <= last; want++ {
		e, got := f.next(), 0
		if _, err := fmt.Sscan(string(e.JSON), &got); err != nil || got != want {
			f.t.Fatalf("event %d is %.20s, want %d", e.ID, e.JSON, want)
		}
	}
}

func TestFollowFromThePastAndFromNow(t *testing.T) {
	r := newRig(t, mariadbtest.Start(t))
	r.emit("a", 1, 2500, 0)
	r.emit("b", 2501, 2510, 0)
	now := r.follow("a", FromNow)
	if now.position != 2510 {
		t.Errorf("now is %d", now.position)
	}
	all, resumed := r.follow("", 0), r.follow("b", 2505)
	r.emit("b", 2511, 2511, 0)
	r.emit("a", 2512, 2512, 0)
	all.expect(1, 2512)
	resumed.expect(2506, 2511)
	if e := now.next(); e.ID != 2512 || e.Topic != "a" || time.Since(e.Time).Abs() > 30*time.Minute {
		t.Errorf("%+v", e)
	}

	r.exec("CREATE EVENT tick ON SCHEDULE AT now() DO CALL sqlbus_emit('a', '2513')")
	now.expect(2513, 2513)

	if err := r.Follow(t.Context(), "", 2514, nil); !errors.Is(err, ErrAhead) {
		t.Errorf("from beyond the newest: %v", err)
	}
	r.exec("UPDATE sqlbus_meta SET value = 7 WHERE name = 'last_event'")
	if err := <-now.ended; !errors.Is(err, ErrAhead) {
		t.Errorf("after the database went back: %v", err)
	}
}

func TestStuckFollowerHoldsUpNobodyAndMissesNothing(t *testing.T) {
	r := newRig(t, mariadbtest.Start(t))
	stuck, quick := r.follow("a", FromNow), r.follow("", FromNow)
	for i := range 4 {
		r.emit("a", 100*i+1, 100*i+100, 60_000)
		quick.expect(100*i+1, 100*i+100)
	}
	r.mu.Lock()
	if r.tail.bytes > tailBytes || r.tail.floor < 200 {
		t.Errorf("the tail has %d bytes, from %d", r.tail.bytes, r.tail.floor)
	}
	r.mu.Unlock()
	stuck.expect(1, 400)
	r.emit("a", 401, 401, 0)
	stuck.expect(401, 401)
}

func TestTwoRelaysDeliverTheSame(t *testing.T) {
	dir := mariadbtest.Start(t)
	one, two := newRig(t, dir), newRig(t, dir)
	followers := []*follower{one.follow("", FromNow), two.follow("", FromNow)}
	for i := 1; i <= 200; i++ {
		one.emit("a", i, i, 0)
		[]*rig{one, two}[i%2].Nudge()
	}
	for _, f := range followers {
		if f.expect(1, 200); f.position != 200 {
			t.Errorf("the last id is %d", f.position)
		}
	}
}

func TestFollowerOutlastsTheDatabase(t *testing.T) {
	dir, err := state.Open(t.TempDir())
	must(t, err)
	stop, err := mariadbtest.Serve(dir)
	must(t, err)
	t.Cleanup(func() { must(t, stop()) })
	r := newRig(t, dir)
	f := r.follow("", FromNow)
	r.emit("a", 1, 5, 0)
	f.expect(1, 5)
	r.exec("TRUNCATE sqlbus_events")
	r.exec("TRUNCATE sqlbus_outbox")
	r.emit("a", 6, 3000, 0)
	must(t, stop())
	stop, err = mariadbtest.Serve(dir)
	must(t, err)
	r.emit("a", 3001, 3001, 0)
	if f.expect(6, 3001); f.position != 3001 {
		t.Errorf("the last id is %d", f.position)
	}
}

func TestUnfollowedRelayIgnoresNudges(t *testing.T) {
	r := newRig(t, mariadbtest.Start(t))
	start := time.Now()
	for range 200 {
		r.Nudge()
		time.Sleep(time.Millisecond)
	}
	if passes := r.begun.Load(); passes > 2+int64(time.Since(start)/pollIdle) {
		t.Errorf("%d passes", passes)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Follow(ended, "", FromNow, nil); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
