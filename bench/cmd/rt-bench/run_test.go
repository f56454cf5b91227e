package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/remote/remotetest"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// benchRun is `rt-bench run` with a scratch folder of its own.
type benchRun struct {
	*rigtest.Process
	rig          *rigtest.Rig
	out, scratch string
}

func startRun(rig *rigtest.Rig, args ...string) *benchRun {
	folder := rig.T.TempDir()
	r := &benchRun{rig: rig, out: filepath.Join(folder, "result.json"), scratch: filepath.Join(folder, "scratch")}
	rig.Must(errors.Join(os.Mkdir(r.scratch, 0), os.Chmod(r.scratch, 0o777), os.Chmod(folder, 0o777), os.Chmod(filepath.Dir(folder), 0o755)))
	r.Process = rig.Start("rt-bench", append([]string{"run", "--out", r.out, "--scratch", r.scratch}, args...)...)
	return r
}

// saved reads the result of a run that has ended, and checks that it left nothing else.
func (r *benchRun) saved() *result.Run {
	r.rig.T.Helper()
	if left, _ := os.ReadDir(r.scratch); len(left) > 0 {
		r.rig.T.Errorf("left behind: %v", left)
	}
	run, err := result.Read(r.out)
	r.rig.Must(err)
	return run
}

func (r *benchRun) result() *result.Run {
	r.rig.T.Helper()
	r.Output()
	return r.saved()
}

func measured(t *testing.T, run *result.Run, name, peer string) *result.Measurement {
	t.Helper()
	m := run.Find(name, peer)
	if m == nil || m.Count == 0 {
		t.Fatalf("%s (%s) was not measured: %+v, %q", name, peer, m, run.Notes)
	}
	return m
}

// checkOurs holds for every figure of ours, however slow the machine is.
func checkOurs(t *testing.T, run *result.Run) {
	t.Helper()
	stages := map[string]time.Duration{}
	for _, m := range run.Measurements {
		if m.Peer != "" || slices.Contains(querySuites, m.Suite()) {
			continue
		}
		if m.Lost != 0 || (m.Latency == nil) != (m.PerSecond > 0) {
			t.Errorf("%s: %+v", m.Name, m)
		}
		if m.Period > 0 && m.Name != "wakeup" && m.Count != int64(run.Setup.Duration/m.Period) {
			t.Errorf("%s has %d samples, %v apart, in %v", m.Name, m.Count, m.Period, run.Setup.Duration)
		}
		if m.Kind == result.Stage {
			stages[m.Parent()] += m.Mean
		}
	}
	for name, sum := range stages {
		if whole := measured(t, run, name, ""); (sum - whole.Mean).Abs() > time.Microsecond+2*clockError(run) {
			t.Errorf("the stages of %s take %v on average, and the whole %v", name, sum, whole.Mean)
		}
	}
}

func clockError(run *result.Run) (worst time.Duration) {
	for _, m := range run.Measurements {
		worst = max(worst, m.ClockError)
	}
	return worst
}

var querySuites = []string{"shared", "event", "deadline", "overload", "freshness", "stream"}

var ourFigures = []string{
	"wakeup", "ingest", "ingest/stamp-to-service", "roundtrip", "throughput", "insert/durable", "insert/visible",
	"insert/durable-rate", "insert/row-rate", "query", "pipeline", "pipeline/ingest", "pipeline/query",
}

// checkQuerySuites asks only for what holds however slow the machine is.
func checkQuerySuites(t *testing.T, run *result.Run) {
	t.Helper()
	for _, name := range []string{"event", "freshness/max-age", "freshness/latest", "freshness/view/often_read", "stream", "stream/alter"} {
		if m := measured(t, run, name, ""); m.Lost != 0 {
			t.Errorf("%s: %+v", name, m)
		}
	}
	for _, figure := range [][2]string{{"overload", ""}, {"overload", "pool-8"}, {"overload/upkeep", "without-upkeep-priority"}, {"overload/hard", ""}, {"deadline", ""}} {
		if m := run.Find(figure[0], figure[1]); m == nil {
			t.Errorf("%v was not measured: %q", figure, run.Notes)
		}
	}
	if executions := measured(t, run, "shared/executions", ""); executions.Count > 20 || measured(t, run, "shared", "").Count < 100 {
		t.Errorf("100 clients took %d executions in a few periods", executions.Count)
	}
}

func TestRunAllWithEveryPeer(t *testing.T) {
	for _, program := range []string{"cyclictest", "ddsperf", "nats-server"} {
		rigtest.NeedProgram(t, program)
	}
	nettest.Hosts(t)
	rig := rigtest.New(t)
	rig.File("sqlbus.toml", "[rt.ingest]\npriority = 79\n[database]\ndsn = 'nobody@unix(/nowhere)/theirs'\n")
	r := startRun(rig, "all", "--peers", "--duration", "300ms")
	r.Takes = 5 * time.Minute
	run := r.result()
	checkOurs(t, run)
	for _, name := range ourFigures {
		measured(t, run, name, "")
	}
	for _, figure := range [][2]string{
		{"wakeup", "cyclictest"}, {"roundtrip/flight", "cyclone"}, {"roundtrip", "sockets"}, {"throughput", "cyclone"},
		{"throughput", "sockets"}, {"insert/durable-rate", "jetstream"}, {"insert/row-rate", "load-data"},
	} {
		if m := measured(t, run, figure[0], figure[1]); len(m.CPU) == 0 {
			t.Errorf("%v has no CPU use", figure)
		}
	}
	checkQuerySuites(t, run)
	if ingest, ping := run.Grants["recorder/ingest"], run.Grants["roundtrip/ping"]; ingest.Priority != 79 || !ping.MemoryLocked || ping.Policy != "fifo" {
		t.Errorf("granted: %+v", run.Grants)
	}
	if run.Setup.Link != "veth" || !strings.Contains(run.Setup.Port, "ebpf") || run.Machine.Kernel == "" || len(run.Machine.Audit) == 0 || clockError(run) != 0 {
		t.Errorf("the run stood on %+v and %+v", run.Setup, run.Machine)
	}
	if !strings.HasPrefix(r.Stderr(), "This takes about ") {
		t.Errorf("it began with %.80q", r.Stderr())
	}
	if theirs, _ := os.ReadDir(rig.Dir); len(theirs) != 1 {
		t.Errorf("the user's state folder has %v", theirs)
	}
}

func TestRunWithoutPrivilegesBesideTheUsersRecorder(t *testing.T) {
	rig := rigtest.New(t)
	if os.Geteuid() == 0 {
		rig.User = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	rig.Must(errors.Join(os.Chmod(filepath.Dir(rig.Dir), 0o755), os.Chmod(rig.Dir, 0o777)))
	rig.Up("")
	r := startRun(rig, "wakeup,roundtrip,pipeline", "--duration", "200ms")
	run := r.result()
	checkOurs(t, run)
	measured(t, run, "pipeline/ingest", "")
	if grant := run.Grants["roundtrip/ping"]; run.Setup.Link != "loopback" || grant.LatencyHeld || len(grant.Missing) == 0 {
		t.Errorf("link %s, granted %+v", run.Setup.Link, grant)
	}
	if !strings.Contains(r.Stderr(), "latency of 0") {
		t.Errorf("it does not say what it lacked:\n%s", r.Stderr())
	}
	rig.Expect("SELECT count(*) FROM sqlbus_topics", "0")
}

func TestRunAcrossTwoMachines(t *testing.T) {
	rigtest.NeedProgram(t, "ssh")
	here, there := rigtest.Pair(t)
	server := remotetest.Start(t, there.Host, "PATH="+filepath.Dir(there.Program("rt-bench"))+":"+os.Getenv("PATH"))
	other := []string{"--other", server.Destination, "--ssh-config", server.Config}
	r := startRun(here, append(other, "ingest,roundtrip,pipeline", "--duration", "300ms")...)
	run := r.result()
	checkOurs(t, run)
	var oneWay []string
	for _, m := range run.Measurements {
		if m.ClockError > 0 {
			oneWay = append(oneWay, m.Name)
		}
	}
	if want := []string{"ingest", "ingest/to-stamp", "pipeline/wire", "pipeline/journal"}; !slices.Equal(oneWay, want) {
		t.Errorf("a clock error stands beside %v, want %v", oneWay, want)
	}
	if run.Other == nil || run.Setup.Link != here.Host.Interface || !strings.Contains(r.Stdout(), "±") {
		t.Errorf("%+v, %+v\n%s", run.Other, run.Setup, r.Stdout())
	}
	here.Refuses([]string{"rt-bench", "run", "roundtrip", "--scratch", r.scratch, "--other", server.Destination, "--ssh-config", os.DevNull}, "key")
}

func TestRunBackToBackWhilePolling(t *testing.T) {
	run := startRun(rigtest.New(t), "roundtrip", "--back-to-back", "--wait", "poll", "--priority", "0", "--let-idle", "--size", "2000", "--duration", "200ms").result()
	if m := measured(t, run, "roundtrip", ""); m.Period != 0 || len(run.Measurements) != 1 || run.Setup.Wait != "poll" || run.Grants["roundtrip/echo"].LatencyHeld {
		t.Errorf("%+v of %d, %+v", m, len(run.Measurements), run.Setup)
	}
}

func TestRunUnderLoadSavesATrace(t *testing.T) {
	rigtest.NeedProgram(t, "stress-ng")
	nettest.Hosts(t)
	r := startRun(rigtest.New(t), "wakeup", "--load", "cpu", "--break-at", "1ns", "--duration", "200ms")
	run := r.result()
	if run.Break == nil || !strings.HasPrefix(run.Break.Name, "wakeup/cpu") || len(run.Setup.LoadCommands) == 0 {
		t.Fatalf("%+v, %+v", run.Break, run.Setup)
	}
	if !run.Setup.Traced {
		t.Skipf("the boot test covers what this kernel cannot: %q", run.Notes)
	}
	trace, err := os.ReadFile(filepath.Join(filepath.Dir(r.out), run.Break.Trace))
	if err != nil || !strings.Contains(string(trace), run.Break.Name) || !strings.Contains(string(trace), "sched_switch") {
		t.Errorf("%v: the trace ends with %s", err, trace[max(0, len(trace)-500):])
	}
}

func TestRunRefusesBeforeItStarts(t *testing.T) {
	rig := rigtest.New(t)
	for command, word := range map[string]string{
		"wakeups":                           "pipeline",
		"wakeup --load heavy":               "memory",
		"wakeup --duration 0":               "positive",
		"query --duration 1ms":              "between two samples",
		"wakeup --rate 0":                   "--back-to-back",
		"wakeup --rate NaN":                 "--rate",
		"wakeup --cpus 1023":                "CPU 1023",
		"wakeup --cpus x":                   "list",
		"wakeup --priority 100":             "99",
		"ingest --size 3":                   "--size",
		"wakeup --out /nowhere/result.json": "cannot be written",
		"wakeup --out /":                    "folder",
		"wakeup --scratch /nowhere":         "scratch",
		"wakeup --out - --break-at 1ms":     "--out FILE",
		"ingest --interface lo":             "--other",
		"ingest --other somewhere":          "--interface",
	} {
		rig.Refuses(append([]string{"rt-bench", "run", "--scratch", rig.Dir}, strings.Fields(command)...), word)
	}
}
