package rig

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const (
	smallestJournal = 16 << 20
	// The scratch database may share the machine with a real one, which has sized itself for all of the memory.
	bufferPool = "256MiB"
	clockTick  = 10 * time.Millisecond
)

// Recorder is a real `sqlbus up` with a new database, at the near site.
type Recorder struct {
	Dir string
	Key []byte
	// Services describes the real-time ones, by name.
	Services map[string]service.Info

	cmd    *exec.Cmd
	stderr bytes.Buffer
}

// FindSQLBus returns the program sqlbus: the one beside rt-bench, or else the one on the path.
func FindSQLBus() (string, error) {
	self, _ := os.Executable() // without it, the path remains
	for _, name := range []string{filepath.Join(filepath.Dir(self), "sqlbus"), "sqlbus"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("the program sqlbus is neither beside rt-bench nor on the PATH")
}

// StartRecorder returns once a recorder is ready. It has the user's scheduling and port, and nothing else of theirs.
func (r *Rig) StartRecorder(ctx context.Context, more Settings) (*Recorder, error) {
	program, err := FindSQLBus()
	if err != nil {
		return nil, err
	}
	rec := &Recorder{Services: map[string]service.Info{}}
	if rec.Dir, err = os.MkdirTemp(r.Scratch.Path, "recorder-"); err != nil {
		return nil, err
	}
	var place worker.Task
	r.locate(&r.Near, &place)
	port := r.config.Ingest.Port
	if place.Interface == "" {
		port = "udp"
	}
	settings := Settings{
		"rt":       r.config.RT,
		"ingest":   Settings{"port": port, "ring": int64(r.config.Ingest.Ring)},
		"journal":  Settings{"max_size": max(min(int64(r.config.Journal.MaxSize), r.Scratch.Free/4), smallestJournal)},
		"database": Settings{"buffer_pool": bufferPool},
	}
	maps.Copy(settings, more)
	if err := WriteConfig(rec.Dir, &place, settings); err != nil {
		return nil, err
	}
	rec.cmd = exec.Command(program, "up", "--dir", rec.Dir)
	if err := rec.start(ctx, &r.Near); err != nil {
		return nil, err
	}
	return rec, nil
}

// start gives up when ctx ends. After it, the recorder stays until Stop, so that a stopping sensor can still flush.
func (rec *Recorder) start(ctx context.Context, at *Site) error {
	rec.cmd.Stderr, rec.cmd.SysProcAttr = &rec.stderr, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	output, err := rec.cmd.StdoutPipe()
	if err == nil {
		err = at.start(rec.cmd)
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = rec.cmd.Process.Kill() })()
	if _, err = bufio.NewReader(output).ReadString('\n'); err == nil {
		rec.Key, err = os.ReadFile(filepath.Join(rec.Dir, KeyFile))
	}
	for _, name := range service.RealTime {
		if err == nil {
			rec.Services[name], err = service.Describe(state.Dir(rec.Dir), name)
		}
	}
	if err != nil {
		return fmt.Errorf("the scratch recorder did not start: %s", rec.Stop())
	}
	return nil
}

// CPUTime is what the services and the database have used so far.
func (rec *Recorder) CPUTime() time.Duration { return treeTime(strconv.Itoa(rec.cmd.Process.Pid)) }

func treeTime(pid string) (total time.Duration) {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat") // a process that has ended adds nothing
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 12 {
		user, _ := strconv.Atoi(fields[11])
		system, _ := strconv.Atoi(fields[12])
		total = time.Duration(user+system) * clockTick
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += treeTime(child)
		}
	}
	return total
}

// Stop kills the recorder, since its data is not wanted, and returns its messages.
func (rec *Recorder) Stop() string {
	_ = rec.cmd.Process.Kill()
	_ = rec.cmd.Wait() // it ends when the services have closed their standard error
	// The database may take a moment longer to die. What stays goes with the scratch folder.
	for try := 0; os.RemoveAll(rec.Dir) != nil && try < 10; try++ {
		time.Sleep(10 * clockTick)
	}
	return strings.TrimSpace(rec.stderr.String())
}
