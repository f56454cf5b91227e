package sqlbusrt_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

type Valve struct {
	Open float64
	Name string `sqlbus:"key"`
}

func newReader[T any](rig *rigtest.Rig, options ...sqlbusrt.Option) *sqlbusrt.Reader[T] {
	return must(sqlbusrt.NewReader[T](rig.Connect(), "topic", options...))
}

func newWriter[T any](t *testing.T, rig *rigtest.Rig, readers int, options ...sqlbusrt.Option) *sqlbusrt.Writer[T] {
	w := must(sqlbusrt.NewWriter[T](rig.Connect(), "topic", options...))
	rig.Must(w.WaitForReaders(patiently(t), readers))
	return w
}

func expect[T any](t *testing.T, r *sqlbusrt.Reader[T], want ...string) {
	t.Helper()
	var s sqlbusrt.Sample[T]
	for _, next := range want {
		err := r.Read(patiently(t), &s)
		if got := fmt.Sprint(s.Change, " ", s.Value); err != nil || got != next {
			t.Fatalf("got %s, %v; want %s", got, err, next)
		}
	}
}

func TestOnlyReadersThatAskHearOfChanges(t *testing.T) {
	rig := rigtest.New(t)
	plain, curious := newReader[Valve](rig), newReader[Valve](rig, sqlbusrt.Changes())
	w := newWriter[Valve](t, rig, 2, sqlbusrt.TransientLocal())
	long := Valve{5, strings.Repeat("x", 70000)} // no datagram holds this key
	rig.Must(errors.Join(w.Write(Valve{1, "a"}), w.Write(Valve{2, "b"}), w.Write(long),
		w.Dispose(Valve{9, "a"}), w.Unregister(Valve{9, "b"}), w.Dispose(long), w.Write(Valve{3, "c"})))
	expect(t, plain, "written {1 a}", "written {2 b}", fmt.Sprint("written ", long), "written {3 c}")
	expect(t, newReader[Valve](rig, sqlbusrt.TransientLocal()), "written {3 c}")
	w.Close()
	expect(t, curious, "writer alive {0 }", "written {1 a}", "written {2 b}", fmt.Sprint("written ", long),
		"disposed {0 a}", "unregistered {0 b}", "disposed {0 "+long.Name+"}", "written {3 c}", "writer lost {0 }", "unregistered {0 c}")
	if plain.Lost() != 0 || !errors.Is(w.Dispose(Valve{}), sqlbusrt.ErrClosed) || !errors.Is(w.AssertLiveliness(), sqlbusrt.ErrClosed) {
		t.Errorf("%d samples were lost, or the closed writer still works", plain.Lost())
	}
}

func TestKeepLastOnEitherSideKeepsAWriterGoing(t *testing.T) {
	const count = 200000 // far more than an unread reader's queue and the backlog hold
	write := func(rig *rigtest.Rig, w *sqlbusrt.Writer[Reading]) {
		for i := range count {
			rig.Must(w.Write(Reading{int32(i % 2), float64(i)}))
		}
	}
	newest := []string{"written {0 199996}", "written {1 199997}", "written {0 199998}", "written {1 199999}"}
	t.Run("reader", func(t *testing.T) {
		rig := rigtest.New(t)
		r := newReader[Reading](rig, sqlbusrt.KeepLast(2))
		write(rig, newWriter[Reading](t, rig, 1, sqlbusrt.Backlog(64<<10)))
		rig.Eventually("the last sample", func() bool { return r.Stats().Replaced == count-4 })
		expect(t, r, newest...)
	})
	t.Run("writer", func(t *testing.T) {
		rig := rigtest.New(t)
		r := newReader[Reading](rig)
		write(rig, newWriter[Reading](t, rig, 1, sqlbusrt.Backlog(64<<10), sqlbusrt.KeepLast(2), sqlbusrt.TransientLocal()))
		expect(t, newReader[Reading](rig, sqlbusrt.TransientLocal()), newest...)
		var s sqlbusrt.Sample[Reading]
		read := int64(0)
		for ctx := patiently(t); s.Seq < count-4 && s.Value.Celsius != count-4; read++ {
			rig.Must(r.Read(ctx, &s))
		}
		if expect(t, r, newest[s.Seq-(count-4):]...); read+count-s.Seq+r.Lost() != count || r.Lost() == 0 {
			t.Errorf("read %d and lost %d", read, r.Lost())
		}
	})
}

func TestSamplesExpireInAReadersQueue(t *testing.T) {
	rig := rigtest.New(t)
	r := newReader[Reading](rig)
	w := newWriter[Reading](t, rig, 1, sqlbusrt.Lifespan(time.Hour))
	end := time.Now().Add(300 * time.Millisecond)
	rig.Must(errors.Join(w.WriteAt(Reading{1, 1}, end.Add(-time.Hour)), w.Write(Reading{1, 2})))
	time.Sleep(time.Until(end) + time.Millisecond)
	// On a slow machine it expires before it is sent.
	if expect(t, r, "written {1 2}"); r.Stats().Expired+r.Lost() != 1 {
		t.Errorf("the counts are %+v", r.Stats())
	}
}

func TestLifespanBoundsTheWaitForAnUnreadReader(t *testing.T) {
	rig := rigtest.New(t)
	r := newReader[Frame](rig)
	defer r.Close()
	rig.Must(newWriter[Frame](t, rig, 1).Write(Frame{make([]byte, 2<<20)})) // after which the reader acknowledges nothing
	w := newWriter[Frame](t, rig, 1, sqlbusrt.Lifespan(time.Millisecond), sqlbusrt.Backlog(1))
	// This takes a few seconds, or minutes if only the bus's other timers end the waits.
	ctx := patiently(t)
	for i := range 3000 {
		if rig.Must(w.Write(Frame{})); ctx.Err() != nil {
			t.Fatalf("only %d samples were written", i)
		}
	}
}

func TestSilenceIsNoticedOnBothSides(t *testing.T) {
	t.Run("deadline", func(t *testing.T) {
		rig := rigtest.New(t)
		r := newReader[Reading](rig, sqlbusrt.Changes(), sqlbusrt.Deadline(20*time.Millisecond))
		w := newWriter[Reading](t, rig, 1, sqlbusrt.Deadline(10*time.Millisecond))
		rig.Must(w.Write(Reading{7, 1}))
		expect(t, r, "writer alive {0 0}", "written {7 1}", "deadline missed {7 0}")
		rig.Eventually("more misses", func() bool { return w.Stats().DeadlinesMissed > 2 && r.Stats().DeadlinesMissed > 2 })
	})
	t.Run("liveliness", func(t *testing.T) {
		rig := rigtest.New(t)
		r := newReader[Reading](rig, sqlbusrt.Changes())
		w := newWriter[Reading](t, rig, 1, sqlbusrt.Liveliness(sqlbusrt.ManualByTopic, 20*time.Millisecond))
		expect(t, r, "writer alive {0 0}", "writer lost {0 0}")
		rig.Must(w.AssertLiveliness())
		expect(t, r, "writer alive {0 0}", "writer lost {0 0}")
		rig.Eventually("the writer's count", func() bool { return w.Stats().LivelinessLost == 2 })
		if s := r.Stats(); s.LivelinessLost != 2 || s.AliveWriters != 0 {
			t.Errorf("the counts are %+v", s)
		}
	})
}

func TestStandbyWriterTakesOver(t *testing.T) {
	rig := rigtest.New(t)
	r := newReader[Reading](rig, sqlbusrt.Exclusive(0))
	standby, primary := newWriter[Reading](t, rig, 1, sqlbusrt.Exclusive(1)), newWriter[Reading](t, rig, 1, sqlbusrt.Exclusive(2))
	rig.Must(primary.Write(Reading{1, 20}))
	expect(t, r, "written {1 20}")
	rig.Must(errors.Join(standby.Write(Reading{1, 10}), standby.Write(Reading{2, 11})))
	expect(t, r, "written {2 11}")
	primary.Close()
	rig.Eventually("the departure", func() bool { return r.Stats().AliveWriters == 1 })
	rig.Must(standby.Write(Reading{1, 12}))
	expect(t, r, "written {1 12}")
}

func TestTimeFilterThinsEachKey(t *testing.T) {
	rig := rigtest.New(t)
	r := newReader[Reading](rig, sqlbusrt.TimeFilter(time.Hour))
	w := newWriter[Reading](t, rig, 1)
	rig.Must(errors.Join(w.Write(Reading{1, 1}), w.Write(Reading{1, 2}), w.Write(Reading{2, 3})))
	if expect(t, r, "written {1 1}", "written {2 3}"); r.Stats().Filtered != 1 {
		t.Errorf("the counts are %+v", r.Stats())
	}
}

func TestPoliciesCostNoRecordedRow(t *testing.T) {
	rig := rigtest.New(t)
	options := []sqlbusrt.Option{sqlbusrt.KeepLast(1), sqlbusrt.Lifespan(time.Nanosecond), sqlbusrt.TypeName("rig_msgs/msg/Reading")}
	var writers []*sqlbusrt.Writer[Reading]
	write := func(w *sqlbusrt.Writer[Reading]) {
		for i := range 1000 {
			rig.Must(w.Write(Reading{1, float64(i)}))
		}
		rig.Must(errors.Join(w.Dispose(Reading{Probe: 1}), w.Unregister(Reading{Probe: 1})))
	}
	rig.Up("")
	for strength := range int32(2) {
		writers = append(writers, newWriter[Reading](t, rig, 0, append(options, sqlbusrt.Exclusive(strength))...))
		write(writers[strength])
	}
	for _, w := range writers {
		rig.Must(w.FlushVisible(patiently(t)))
	}
	rig.Expect("SELECT count(*) FROM topic", "2000")
	rig.Expect("SELECT count(*) FROM sqlbus_gaps", "0")

	onlyEnds := must(sqlbusrt.NewWriter[Reading](rig.Connect(), "ends"))
	rig.Must(errors.Join(onlyEnds.Dispose(Reading{}), onlyEnds.FlushVisible(patiently(t))))
}

func TestNonsenseIsRefused(t *testing.T) {
	bus := rigtest.New(t).Connect()
	type options = []sqlbusrt.Option
	for want, given := range map[string]options{
		"KeepLast(0): the depth":                    {sqlbusrt.KeepLast(0)},
		"Deadline: the duration must be positive":   {sqlbusrt.Deadline(-time.Second)},
		"Liveliness: the duration must be positive": {sqlbusrt.Liveliness(sqlbusrt.Automatic, 0)},
		"Liveliness: 9 is not":                      {sqlbusrt.Liveliness(9, time.Second)},
		"Lifespan is an option for writers":         {sqlbusrt.Lifespan(time.Second)},
		"Lossless is an option for writers":         {sqlbusrt.Lossless()},
		"give a reader Exclusive(0)":                {sqlbusrt.Exclusive(3)},
		"lets too little through":                   {sqlbusrt.TimeFilter(time.Minute), sqlbusrt.Deadline(time.Second)},
	} {
		if _, err := sqlbusrt.NewReader[Reading](bus, "topic", given...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for want, given := range map[string]sqlbusrt.Option{
		"TimeFilter is an option for readers": sqlbusrt.TimeFilter(time.Second),
		"Changes is an option for readers":    sqlbusrt.Changes(),
		"Backlog(-1)":                         sqlbusrt.Backlog(-1),
	} {
		if _, err := sqlbusrt.NewWriter[Reading](bus, "topic", given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
