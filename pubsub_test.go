package sqlbusrt_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestMain(m *testing.M) { rigtest.Main(m) }

type Reading struct {
	Probe   int32 `sqlbus:"key"`
	Celsius float64
}

type Frame struct{ Pixels []byte }

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pair returns a writer and a reader on two connections, matched.
func pair[T any](t *testing.T, options ...sqlbusrt.ConnectOption) (*sqlbusrt.Writer[T], *sqlbusrt.Reader[T]) {
	rig := rigtest.New(t)
	r := must(sqlbusrt.NewReader[T](rig.Connect(options...), "topic"))
	w := must(sqlbusrt.NewWriter[T](rig.Connect(options...), "topic"))
	rig.Must(w.WaitForReaders(patiently(t), 1))
	return w, r
}

func TestSampleArrivesWithItsOrigin(t *testing.T) {
	w, r := pair[Reading](t)
	at, before := time.Unix(1700000000, 123456789), time.Now()
	if err := w.WriteAt(Reading{1, 21.5}, at); err != nil {
		t.Fatal(err)
	}
	for s, err := range r.All(patiently(t)) {
		if err != nil || s.Value != (Reading{1, 21.5}) || !s.Time.Equal(at) || s.Seq != 1 || s.Arrived.Before(before.Add(-time.Hour)) {
			t.Fatalf("got %+v, %v", s, err)
		}
		break
	}
	if err := w.WriteAt(Reading{}, time.Time{}); err == nil || !strings.Contains(err.Error(), "1970") {
		t.Errorf("a time in year 1 gave %v", err)
	}
}

func TestBurstsFromManyGoroutinesArriveWhole(t *testing.T) {
	for name, options := range map[string][]sqlbusrt.ConnectOption{"sleeping": nil, "blocking": {sqlbusrt.Blocking()}, "polling": {sqlbusrt.Polling()}} {
		t.Run(name, func(t *testing.T) {
			const writers, each = 4, 100000
			w, r := pair[Reading](t, options...)
			var writing sync.WaitGroup
			defer writing.Wait()
			for probe := range int32(writers) {
				writing.Go(func() {
					for i := range each {
						if err := w.Write(Reading{probe, float64(i)}); err != nil {
							t.Error(err)
							return
						}
					}
				})
			}
			var next [writers]float64
			var s sqlbusrt.Sample[Reading]
			for ctx, n := patiently(t), 0; n < writers*each; n++ {
				if err := r.Read(ctx, &s); err != nil || s.Value.Celsius != next[s.Value.Probe] {
					t.Fatalf("sample %d: %+v, %v", n, s, err)
				}
				next[s.Value.Probe]++
			}
		})
	}
}

func TestLargeSamples(t *testing.T) {
	w, r := pair[Frame](t)
	var s sqlbusrt.Sample[Frame]
	for _, size := range []int{0, 9000, 64 << 10, 30 << 20} {
		frame := Frame{bytes.Repeat([]byte("0123456"), size/7)}
		if err := errors.Join(w.Write(frame), r.Read(patiently(t), &s)); err != nil || !bytes.Equal(s.Value.Pixels, frame.Pixels) {
			t.Fatalf("%d bytes: got %d, %v", size, len(s.Value.Pixels), err)
		}
	}
	if err := w.Write(Frame{make([]byte, 33<<20)}); err == nil || !strings.Contains(err.Error(), "32 MiB") {
		t.Errorf("33 MiB gave %v", err)
	}
}

func TestNoAllocationFromWriteToRead(t *testing.T) {
	w, r := pair[Frame](t)
	ctx, frame := patiently(t), Frame{make([]byte, 64)}
	var s sqlbusrt.Sample[Frame]
	const samples = 100000 // enough for the first run to fill the backlog
	allocations := testing.AllocsPerRun(1, func() {
		for range samples {
			if w.Write(frame) != nil || r.Read(ctx, &s) != nil {
				t.Fatal("the sample did not arrive")
			}
		}
	})
	// The two connections' once-a-second announcements, and their timers, do allocate.
	if allocations > samples/100 {
		t.Errorf("%v allocations in %d samples", allocations, samples)
	}
	t.Logf("%v allocations in %d samples", allocations, samples)
}

func TestLateReaderGetsTheNewestSampleOfEachKey(t *testing.T) {
	rig := rigtest.New(t)
	w := must(sqlbusrt.NewWriter[Reading](rig.Connect(), "topic", sqlbusrt.TransientLocal()))
	for i := range 10 {
		rig.Must(w.Write(Reading{int32(i % 2), float64(i)}))
	}
	r := must(sqlbusrt.NewReader[Reading](rig.Connect(), "topic", sqlbusrt.TransientLocal()))
	var a, b sqlbusrt.Sample[Reading]
	rig.Must(errors.Join(r.Read(patiently(t), &a), r.Read(patiently(t), &b)))
	if got := fmt.Sprint(a.Value, b.Value, r.Lost()); got != "{0 8} {1 9} 0" {
		t.Errorf("got %s", got)
	}
}

func TestPartitionsAndOneConnection(t *testing.T) {
	rig := rigtest.New(t)
	bus := rig.Connect()
	r := must(sqlbusrt.NewReader[Reading](bus, "topic", sqlbusrt.Partitions("rig/*")))
	outside := must(sqlbusrt.NewWriter[Reading](bus, "topic", sqlbusrt.Partitions("lab")))
	inside := must(sqlbusrt.NewWriter[Reading](bus, "topic", sqlbusrt.Partitions("rig/a"), sqlbusrt.BestEffort()))
	var s sqlbusrt.Sample[Reading]
	rig.Must(errors.Join(outside.Write(Reading{Probe: 1}), inside.Write(Reading{Probe: 2}), r.Read(patiently(t), &s)))
	if s.Value.Probe != 2 {
		t.Errorf("got %+v", s)
	}
}

func TestReaderOfAnotherTypeIsToldSo(t *testing.T) {
	rig := rigtest.New(t)
	r := must(sqlbusrt.NewReader[Frame](rig.Connect(), "topic"))
	w := must(sqlbusrt.NewWriter[Reading](rig.Connect(), "topic"))
	rig.Must(errors.Join(w.WaitForReaders(patiently(t), 1), w.Write(Reading{})))
	if err := r.Read(patiently(t), new(sqlbusrt.Sample[Frame])); !errors.Is(err, sqlbusrt.ErrUnreadable) || !strings.Contains(err.Error(), "probe") {
		t.Errorf("got %v", err)
	}
}

func TestWaitsEndWithTheirContextOrTheBus(t *testing.T) {
	rig := rigtest.New(t)
	bus := rig.Connect()
	r, w := must(sqlbusrt.NewReader[Reading](bus, "a")), must(sqlbusrt.NewWriter[Reading](bus, "b"))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	var s sqlbusrt.Sample[Reading]
	if err := r.Read(ctx, &s); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Read gave %v", err)
	}
	if err := errors.Join(w.Write(Reading{}), w.Flush(ctx)); !errors.Is(err, sqlbusrt.ErrNoRecorder) {
		t.Errorf("Flush gave %v", err)
	}
	time.AfterFunc(10*time.Millisecond, func() { _ = bus.Close() })
	if read, write := r.Read(patiently(t), &s), w.Write(Reading{}); !errors.Is(read, sqlbusrt.ErrClosed) || !errors.Is(write, sqlbusrt.ErrClosed) {
		t.Errorf("after Close, Read gave %v and Write %v", read, write)
	}
}

func TestReaderCountsWhatAClosingWriterLeftUnsent(t *testing.T) {
	const count = 70000
	w, r := pair[Frame](t)
	for range count {
		if err := w.Write(Frame{make([]byte, 56)}); err != nil {
			t.Fatal(err)
		}
	}
	w.Close()
	var s sqlbusrt.Sample[Frame]
	for ctx, read := patiently(t), int64(0); read+r.Lost() < count; read++ {
		brief, cancel := context.WithTimeout(ctx, time.Second)
		if err := r.Read(brief, &s); err != nil && read+r.Lost() != count {
			t.Fatalf("read %d and lost %d of %d: %v", read, r.Lost(), count, err)
		}
		cancel()
	}
}

func TestSecondReadHeedsItsOwnContext(t *testing.T) {
	w, r := pair[Reading](t)
	first := make(chan error)
	go func() { first <- r.Read(patiently(t), new(sqlbusrt.Sample[Reading])) }()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := r.Read(ctx, new(sqlbusrt.Sample[Reading])); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the second Read gave %v", err)
	}
	if err := errors.Join(w.Write(Reading{}), <-first); err != nil {
		t.Error(err)
	}
}

func TestABlockingReaderLetsTheRestOfOneProcessorRun(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	w, r := pair[Reading](t, sqlbusrt.Blocking())
	ctx, cancel := context.WithCancel(patiently(t))
	defer cancel()
	var s sqlbusrt.Sample[Reading]
	time.AfterFunc(20*time.Millisecond, func() { _ = w.Write(Reading{Probe: 7}) })
	if err := r.Read(ctx, &s); err != nil || s.Value.Probe != 7 {
		t.Fatalf("got %+v, %v", s, err)
	}
	time.AfterFunc(time.Millisecond, cancel)
	if err := r.Read(ctx, &s); !errors.Is(err, context.Canceled) {
		t.Errorf("the end of the context gave %v", err)
	}
}
