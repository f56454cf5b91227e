// Package program runs other people's programs for a worker, so that neither they nor their children outlive it.
package program

import (
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A parent-death signal reaches only the program itself. The guard leads its process group, and kills all of
	// that when its input ends, which it does however this process dies.
	guardScript = `trap "" HUP INT TERM; read _; kill -KILL 0`
	// A killed process may first have to wait for a disk.
	exitLimit = 20 * time.Second
)

// Find returns the path of a program, or an error that names the Debian package with it.
func Find(name string) (string, error) {
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	pack, known := map[string]string{"cyclictest": "rt-tests", "hackbench": "rt-tests", "ddsperf": "cyclonedds-tools"}[name]
	if !known {
		pack = name
	}
	return "", fmt.Errorf("%s is not installed; it is in the package %s", name, pack)
}

// Options are a program's surroundings.
type Options struct {
	Dir string
	// Env is added to this process's environment.
	Env []string
	// Stdout, unless nil, gets the standard output, which otherwise goes into Failure.
	Stdout io.Writer
	// Normal gives the program normal scheduling, where it would inherit this process's priority.
	Normal bool
}

// Process is a running program, in a process group of its own.
type Process struct {
	name       string
	cmd, guard *exec.Cmd
	said       tail
	done       chan struct{}
}

// Start runs a command. The caller must call Kill, even after the program has ended.
func Start(command []string, o Options) (*Process, error) {
	path, err := Find(command[0])
	if err != nil {
		return nil, err
	}
	p := &Process{
		name: command[0], cmd: exec.Command(path, command[1:]...), guard: exec.Command("/bin/sh", "-c", guardScript),
		done: make(chan struct{}),
	}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = o.Dir, &p.said, &p.said, time.Second
	p.cmd.Env = append(p.cmd.Environ(), o.Env...)
	if o.Stdout != nil {
		p.cmd.Stdout = o.Stdout
	}
	p.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err = p.guard.StdinPipe(); err == nil {
		err = p.guard.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", p.name, err)
	}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.guard.Process.Pid, Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go p.run(o.Normal, started)
	if err := <-started; err != nil {
		p.Kill()
		return nil, fmt.Errorf("start %s: %w", p.name, err)
	}
	return p, nil
}

func (p *Process) run(normal bool, started chan<- error) {
	defer close(p.done)
	// Pdeathsig fires when the forking thread ends. Never unlocked, this one takes its changed priority with it.
	runtime.LockOSThread()
	if normal {
		_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL}, 0) // refused only under nice, which is normal too
	}
	err := p.cmd.Start()
	if started <- err; err == nil {
		_ = p.cmd.Wait() // the outcome is read from ProcessState
	}
}

// PID is the program's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the program has ended and its output has been written.
func (p *Process) Done() <-chan struct{} { return p.done }

// Succeeded reports whether a program that has ended did so with status 0.
func (p *Process) Succeeded() bool { return p.cmd.ProcessState.Success() }

// Failure describes the end of a program that has ended, with the last that it said.
func (p *Process) Failure() error {
	return fmt.Errorf("%s ended early (%s): %s", p.name, p.cmd.ProcessState, strings.TrimSpace(string(p.said)))
}

// Interrupt asks the program to end, and waits until it has or the time is up.
func (p *Process) Interrupt(patience time.Duration) {
	_ = p.cmd.Process.Signal(syscall.SIGINT) // fails only if it has gone
	select {
	case <-p.done:
	case <-time.After(patience):
	}
}

// Kill ends the program and all its children, and returns when they have gone.
func (p *Process) Kill() {
	if p.guard.ProcessState != nil {
		return
	}
	// Until the guard is waited for, no other group can have its number.
	_ = syscall.Kill(-p.guard.Process.Pid, syscall.SIGKILL)
	<-p.done
	for limit := time.Now().Add(exitLimit); len(p.members()) > 0 && time.Now().Before(limit); {
		time.Sleep(5 * time.Millisecond)
	}
	_ = p.guard.Wait() // it was killed
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	const kept = 1000
	*t = append(*t, text...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(text), nil
}
