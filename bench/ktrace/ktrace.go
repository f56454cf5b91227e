// Package ktrace keeps a kernel trace of the last moments, for a worker to stop at its first outlier.
//
// The trace is a tracefs instance of its own, so the global buffer and the user's tracer are left alone.
package ktrace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

const (
	prefix = "rt-bench-"
	// The buffer's size, in KiB for each CPU and for all.
	mostEach, mostInAll = 2 << 10, 64 << 10
)

var (
	neededEvents   = []string{"sched/sched_switch", "sched/sched_wakeup", "irq", "timer"} // irq has the softirqs too
	optionalEvents = []string{"sched/sched_waking", "sched/sched_migrate_task", "sched/sched_pi_setprio", "irq_vectors", "nmi", "preemptirq"}
)

// Trace is a running trace.
type Trace struct {
	// Dir is for Open, in any process of this user on this machine.
	Dir string

	mount *os.File
	// While hold is open the kernel refuses to remove the instance. When it closes, even because this process
	// was killed, the kernel stops the trace and frees its buffer.
	hold *os.File
}

// Start begins to trace, and removes the instances that dead processes left.
func Start() (*Trace, error) {
	t := new(Trace)
	err := t.create()
	if err == nil {
		err = t.configure()
	}
	if err == nil {
		return t, nil
	}
	_ = t.Close()
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("tracing the kernel needs root, and a kernel that is not locked down: %w", err)
	case errors.Is(err, unix.ENODEV), errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("this kernel cannot trace events (it needs CONFIG_EVENT_TRACING): %w", err)
	}
	return nil, fmt.Errorf("start a kernel trace: %w", err)
}

// root returns the usual mount of tracefs, or else makes one that is attached nowhere and ends with this process.
func (t *Trace) root() (string, error) {
	const usual = "/sys/kernel/tracing"
	var volume unix.Statfs_t
	if unix.Statfs(usual, &volume) == nil && volume.Type == unix.TRACEFS_MAGIC && volume.Flags&unix.ST_RDONLY == 0 {
		return usual, nil
	}
	var mount int
	source, err := unix.Fsopen("tracefs", unix.FSOPEN_CLOEXEC)
	if err == nil {
		defer unix.Close(source)
		err = unix.FsconfigCreate(source)
	}
	if err == nil {
		mount, err = unix.Fsmount(source, unix.FSMOUNT_CLOEXEC, 0)
	}
	if err != nil {
		return "", os.NewSyscallError("mount tracefs", err)
	}
	t.mount = os.NewFile(uintptr(mount), "tracefs")
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), mount), nil
}

func (t *Trace) create() error {
	root, err := t.root()
	if err != nil {
		return err
	}
	instances, err := os.Open(filepath.Join(root, "instances"))
	if err != nil {
		return err
	}
	defer instances.Close()
	// The lock keeps another Start from removing the new instance before it is held.
	if err := unix.Flock(int(instances.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	stem := filepath.Join(instances.Name(), prefix)
	others, _ := filepath.Glob(stem + "*")
	for _, other := range others {
		_ = unix.Rmdir(other) // refused while its owner lives
	}
	dir := stem + rand.Text()[:8]
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	t.Dir = dir
	t.hold, err = os.OpenFile(filepath.Join(dir, "free_buffer"), os.O_WRONLY, 0)
	return err
}

func (t *Trace) configure() error {
	size := min(mostEach, mostInAll/max(len(tuning.Host().Online()), 1))
	err := errors.Join(
		t.set("buffer_size_kb", strconv.Itoa(size)), t.set("trace_clock", "mono"),
		// An instance starts with the options of the global buffer, which are the user's.
		t.set("options/overwrite", "1"), t.set("options/markers", "1"), t.set("options/disable_on_free", "1"),
	)
	for _, event := range neededEvents {
		err = errors.Join(err, t.set("events/"+event+"/enable", "1"))
	}
	for _, event := range optionalEvents {
		_ = t.set("events/"+event+"/enable", "1")
	}
	return errors.Join(err, t.set("tracing_on", "1"))
}

func (t *Trace) set(name, value string) error {
	file, err := os.OpenFile(filepath.Join(t.Dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// Save stops the trace, if no Switch has, and writes it to a file as text.
func (t *Trace) Save(path string) error {
	if err := t.set("tracing_on", "0"); err != nil {
		return err
	}
	trace, err := os.Open(filepath.Join(t.Dir, "trace"))
	if err != nil {
		return err
	}
	defer trace.Close()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, trace)
	return errors.Join(err, file.Close())
}

// Close removes the instance, which the kernel refuses while a Switch is open. It is stopped and emptied even so.
func (t *Trace) Close() (err error) {
	_ = t.hold.Close() // nil if Start failed early
	if t.Dir != "" {
		if err = unix.Rmdir(t.Dir); errors.Is(err, unix.ENOENT) { // Another Start was quicker.
			err = nil
		}
	}
	_ = t.mount.Close() // nil with the usual mount
	t.Dir = ""
	return os.NewSyscallError("remove the kernel trace", err)
}
