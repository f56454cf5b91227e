package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

func commandOf(pid int) string {
	words, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.TrimSpace(strings.ReplaceAll(string(words), "\x00", " "))
}

// awaitWorker returns one of the run's workers once samples are being measured.
func (r *benchRun) awaitWorker(role string) int {
	r.rig.T.Helper()
	r.Await(" samples, max ")
	for _, pid := range descendants(r.PID()) {
		if commandOf(pid) == "rt-bench worker "+role {
			return pid
		}
	}
	r.rig.T.Fatalf("the run has no %s", role)
	return 0
}

func countAbove(m *result.Measurement, limit time.Duration) (count int64) {
	for _, b := range m.Histogram {
		if b.Value() > limit {
			count += b.Count()
		}
	}
	return count
}

// A busy machine can only lengthen the stall, so the test has lower bounds alone.
func TestAStallShowsAtItsSizeAndWeight(t *testing.T) {
	rig := rigtest.New(t)
	r := startRun(rig, "roundtrip", "--duration", "1m")
	echo := r.awaitWorker("echo")
	rig.Must(syscall.Kill(echo, syscall.SIGSTOP))
	rig.Eventually("the stop", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", echo))
		return strings.Contains(string(status), "(stopped)")
	})
	time.Sleep(50 * time.Millisecond)
	rig.Must(syscall.Kill(echo, syscall.SIGCONT))
	time.Sleep(time.Second)
	_ = r.Stop()
	run := r.saved()
	m := measured(t, run, "roundtrip", "")
	for ms := range int64(49) {
		if got := countAbove(m, time.Duration(ms)*time.Millisecond); got < 49-ms {
			t.Errorf("%d samples took over %d ms, and %d were due that long before the stall's end", got, ms, 49-ms)
		}
	}
	if flight := measured(t, run, "roundtrip/flight", ""); m.Missed < 47 || flight.Max < 49*time.Millisecond || m.Lost != 0 {
		t.Errorf("%d missed, %d lost, and the longest flight is %v", m.Missed, m.Lost, flight.Max)
	}
}

func TestAnInterruptedRunKeepsWhatItMeasured(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP} {
		r := startRun(rigtest.New(t), "ingest,query", "--duration", "1h")
		r.awaitWorker("sensor")
		if r.Signal(signal); r.Wait() == nil {
			t.Error("it ended as if it had finished")
		}
		run := r.saved()
		if m := measured(t, run, "ingest", ""); !run.Interrupted || m.Lost != 0 || len(run.Notes) > 0 || run.Find("query", "") != nil {
			t.Errorf("after %v: %+v, %q", signal, m, run.Notes)
		}
	}
}

func TestAFailedSuiteIsNamedAndTheNextOneRuns(t *testing.T) {
	rig := rigtest.New(t)
	r := startRun(rig, "roundtrip,throughput", "--duration", "3s")
	rig.Must(syscall.Kill(r.awaitWorker("echo"), syscall.SIGKILL))
	if r.Wait() == nil {
		t.Error("it succeeded")
	}
	run := r.saved()
	measured(t, run, "throughput", "")
	if len(run.Notes) != 1 || !strings.Contains(run.Notes[0], "roundtrip failed: echo") {
		t.Errorf("the notes are %q", run.Notes)
	}
	if m := measured(t, run, "roundtrip", ""); m.Lost == 0 || !run.Failed {
		t.Errorf("the samples that had no echo are not counted: %+v", m)
	}
	rig.Refuses([]string{"rt-bench", "compare", r.out, "--fail-above", "roundtrip:max=1h"}, "failed")
}

func TestAKilledRunLeavesNoProcessAndTheNextClearsUp(t *testing.T) {
	rigtest.NeedProgram(t, "stress-ng")
	rig := rigtest.New(t)
	r := startRun(rig, "ingest", "--duration", "1h", "--load", "cpu")
	r.awaitWorker("load")
	started := descendants(r.PID())
	r.Signal(os.Kill)
	for _, pid := range started {
		rig.Eventually("the end of "+commandOf(pid), func() bool { return commandOf(pid) == "" })
	}
	rig.Run("rt-bench", "run", "wakeup", "--duration", "10ms", "--scratch", r.scratch, "--out", r.out)
	r.saved()
}
