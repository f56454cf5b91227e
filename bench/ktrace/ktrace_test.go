package ktrace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
)

func started(t *testing.T) *Trace {
	trace, err := Start()
	nettest.Need(t, "kernel tracing", err)
	t.Cleanup(func() { must(t, trace.Close()) })
	return trace
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func TestTheFirstStopEndsTheTrace(t *testing.T) {
	trace := started(t)
	first, err := Open(trace.Dir)
	must(t, err)
	defer first.Close()
	second, err := Open(trace.Dir)
	must(t, err)
	defer second.Close()
	time.Sleep(5 * time.Millisecond)
	if !first.Stop("wakeup/cpu1", 1234*time.Microsecond) || second.Stop("later", time.Second) {
		t.Error("the first Stop, and only that, should report that it stopped the trace")
	}
	path := filepath.Join(t.TempDir(), "trace.txt")
	must(t, trace.Save(path))
	text := content(t, path)
	for _, want := range []string{"sched_switch", "hrtimer_start", "rt-bench: wakeup/cpu1 took 1234000 ns"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in the trace", want)
		}
	}
	if strings.Contains(text, "rt-bench: later") || !strings.Contains(content(t, trace.Dir, "trace_clock"), "[mono]") {
		t.Error("the trace has a second marker, or another clock")
	}
}

func TestStartRemovesOnlyWhatTheDeadLeft(t *testing.T) {
	living, dead := started(t), started(t)
	must(t, dead.hold.Close()) // as the kernel does for a process that is killed
	if on, err := os.ReadFile(filepath.Join(dead.Dir, "tracing_on")); err == nil && string(on) != "0\n" {
		t.Error("an abandoned trace goes on")
	}
	last := started(t)
	name := filepath.Base(last.Dir)
	must(t, last.Close())
	for _, gone := range []string{dead.Dir, filepath.Join(living.Dir, "..", name)} {
		if _, err := os.Stat(gone); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s: %v", gone, err)
		}
	}
	if content(t, living.Dir, "tracing_on") != "1\n" {
		t.Error("a living process's trace was stopped")
	}
}
