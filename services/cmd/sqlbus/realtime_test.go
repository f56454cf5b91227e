package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

// expectRealTime reads from /proc what each of a service's threads has.
func expectRealTime(rig *rigtest.Rig, name string, priority int) {
	tasks, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", rig.PID(name)))
	if rig.Must(err); len(tasks) == 0 {
		rig.T.Fatalf("%s has no threads", name)
	}
	for _, task := range tasks {
		stat, statErr := os.ReadFile(task + "/stat")
		status, statusErr := os.ReadFile(task + "/status")
		rig.Must(errors.Join(statErr, statusErr))
		_, afterName, _ := strings.Cut(string(stat), ") ")
		fields := strings.Fields(afterName)
		if got, want := fields[37]+" "+fields[38], fmt.Sprint(priority, unix.SCHED_FIFO); got != want {
			rig.T.Errorf("%s: priority and policy are %s, want %s", name, got, want)
		}
		if !regexp.MustCompile(`VmLck:\s+[1-9]`).Match(status) || !regexp.MustCompile(`Cpus_allowed_list:\s+`+strconv.Itoa(tuning.Host().Place(slices.Index(service.RealTime, name))[0])+`\b`).Match(status) {
			rig.T.Errorf("%s is not locked and pinned:\n%s", name, status)
		}
	}
}

func TestBetweenNamespacesOnTheRawPortUnderFIFO(t *testing.T) {
	recorder, sensor := rigtest.Pair(t)
	recorder.Up("[ingest]\nport = 'raw'\n")
	for name, priority := range map[string]int{service.Ingest: 80, service.Journal: 70, service.Query: 60, service.Insert: 40} {
		expectRealTime(recorder, name, priority)
	}
	subtests(t, sensor)("real data", recordMachine)
	for i, publisher := range []*rigtest.Rig{sensor, recorder, recorder.With("SQLBUS_INTERFACE=")} {
		publisher.Pipe(numberedRows(20000), "sqlbus", "pub", "t")
		publisher.Expect("SELECT count(*), sum(abs(_rx_ns - _time_ns) > 6e10) FROM t", fmt.Sprint(20000*(i+1), ",0"))
	}
	if status := recorder.Run("sqlbus", "status", "--format", "jsonl"); !strings.Contains(status, `"port":"raw","stamp":"ebpf"`) {
		t.Errorf("status:\n%s", status)
	}
}

func TestListedPeersNeedNoMulticast(t *testing.T) {
	recorder, sensor := rigtest.Pair(t)
	recorder.Up("[bus]\nmulticast = false\n")
	sensor = sensor.With("SQLBUS_CONFIG=" + sensor.File("sensor.toml", fmt.Sprintf("[bus]\nmulticast = false\npeers = ['%s']\n", recorder.Host.Addr)))
	sensor.Pipe(numberedRows(3), "sqlbus", "pub", "t")
	sensor.Expect("SELECT count(*) FROM t", "3")
}

func TestDefaultsAndAllowListKeepOtherHostsOut(t *testing.T) {
	t.Parallel()
	recorder, outsider := rigtest.Pair(t)
	outsider = outsider.With("SQLBUS_CONFIG=" + outsider.File("outsider.toml", fmt.Sprintf("[bus]\npeers = ['%s']\n", recorder.Host.Addr)))
	for config, rig := range map[string]*rigtest.Rig{"": recorder.With("SQLBUS_INTERFACE="), "[bus]\nallow = ['192.0.2.0/24']\n": recorder} {
		up := rig.Up(config)
		rig.Expect("SELECT 1", "1")
		outsider.Refuses([]string{"sqlbus", "query", "SELECT 1"}, "no query service is on")
		rig.Must(up.Stop())
	}
}

func TestWithoutPrivilegesInALongPath(t *testing.T) {
	rig := rigtest.New(t)
	if os.Geteuid() == 0 {
		rig.User = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	var limit unix.Rlimit
	rig.Must(unix.Getrlimit(unix.RLIMIT_RTPRIO, &limit))
	if limit.Max > 0 {
		nettest.Need(t, "a user without real-time rights", errors.New("the rtprio limit is not 0"))
	}
	rig.Must(errors.Join(os.Chmod(filepath.Dir(rig.Dir), 0o755), os.Chmod(rig.Dir, 0o755)))
	rig.Dir = filepath.Join(rig.Dir, strings.Repeat("a long name ", 15)+"state")
	rig.Must(errors.Join(os.Mkdir(rig.Dir, 0o777), os.Chmod(rig.Dir, 0o777)))

	rig.Refuses([]string{"sqlbus", "up", "--config", rig.File("required.toml", "[rt]\nrequired = true\n")}, "required", "CAP_SYS_NICE")
	up := rig.Up("")
	rig.Pipe(numberedRows(50000), "sqlbus", "pub", "t")
	rig.Expect("SELECT count(*) FROM t", "50000")
	if rig.Must(up.Stop()); strings.Count(up.Stderr(), "CAP_SYS_NICE") != 1 {
		t.Errorf("the advice should stand once:\n%s", up.Stderr())
	}
}
