package rigtest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

// patience is how long anything may take before a test is taken to hang.
const patience = 45 * time.Second

// Process is a program that a test started. It is stopped when the test ends.
type Process struct {
	// Takes is how long it is expected to run, where that is long.
	Takes time.Duration

	Stdin io.WriteCloser

	rig            *Rig
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
	err            error
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(b)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Program returns the path of one of our programs.
func (r *Rig) Program(name string) string {
	r.T.Helper()
	r.Must(programs.build())
	return filepath.Join(programs.folder, name)
}

// Start starts one of our programs, or an installed one.
func (r *Rig) Start(name string, args ...string) *Process {
	r.T.Helper()
	path := r.Program(name)
	if _, err := os.Stat(path); err != nil {
		path = NeedProgram(r.T, name)
	}
	p := &Process{rig: r, cmd: exec.Command(path, args...), done: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = r.environ(), &p.stdout, &p.stderr, time.Second
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: r.User, Pdeathsig: syscall.SIGKILL}
	var err error
	p.Stdin, err = p.cmd.StdinPipe()
	r.Must(err)
	start, started := (*exec.Cmd).Start, make(chan error)
	if r.Host != nil {
		start = r.Host.Start
	}
	go func() {
		// The program is killed when this thread ends, which a test that panics must be the only cause of.
		runtime.LockOSThread()
		defer close(p.done)
		started <- start(p.cmd)
		p.err = p.cmd.Wait()
	}()
	r.Must(<-started)
	r.T.Cleanup(func() {
		if _ = p.Stop(); r.T.Failed() && p.Stderr() != "" {
			r.T.Logf("%s %q said:\n%.4000s", name, args, p.Stderr())
		}
	})
	return p
}

// Run returns the output of a program that must succeed.
func (r *Rig) Run(name string, args ...string) string {
	r.T.Helper()
	return r.Pipe("", name, args...)
}

// Pipe is Run with standard input.
func (r *Rig) Pipe(input, name string, args ...string) string {
	r.T.Helper()
	p := r.Start(name, args...)
	_, _ = io.WriteString(p.Stdin, input) // a program that stops reading will say why
	_ = p.Stdin.Close()
	return p.Output()
}

// Refuses checks that a program fails, and that its message has each of the words.
func (r *Rig) Refuses(command []string, words ...string) {
	r.T.Helper()
	p := r.Start(command[0], command[1:]...)
	_ = p.Stdin.Close()
	if p.Wait() == nil {
		r.T.Errorf("%q succeeded, and printed %q", command, p.Stdout())
	}
	for _, word := range words {
		if !strings.Contains(p.Stderr(), word) {
			r.T.Errorf("%q said %q, without %q", command, p.Stderr(), word)
		}
	}
}

// Eventually waits for a condition.
func (r *Rig) Eventually(what string, done func() bool) {
	r.T.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.T.Fatalf("never: %s", what)
		}
	}
}

// Stdout is what the program has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is its messages so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Await waits until the program has printed the text.
func (p *Process) Await(text string) {
	p.rig.T.Helper()
	p.rig.Eventually("the output "+text, func() bool {
		ended := p.Ended()
		found := strings.Contains(p.Stdout()+p.Stderr(), text)
		if ended && !found {
			p.rig.T.Fatalf("%q ended (%v) without printing %q", p.cmd.Args, p.err, text)
		}
		return found
	})
}

// Ended reports whether the program has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns how the program ended.
func (p *Process) Wait() error {
	select {
	case <-p.done:
		return p.err
	case <-time.After(patience + p.Takes):
		return errors.Join(errors.New("it hung"), p.cmd.Process.Kill())
	}
}

// Output waits for the program to succeed, and returns what it printed.
func (p *Process) Output() string {
	p.rig.T.Helper()
	if err := p.Wait(); err != nil {
		p.rig.T.Fatalf("%q: %v\n%.2000s", p.cmd.Args, err, p.Stdout())
	}
	return p.Stdout()
}

// Signal sends the program a signal, unless it has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Stop interrupts the program, and returns how it ended.
func (p *Process) Stop() error {
	p.Signal(os.Interrupt)
	return p.Wait()
}

// PID is the program's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }
