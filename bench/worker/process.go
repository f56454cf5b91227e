package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"
)

// A stopped worker may still be flushing on a loaded machine.
const stopLimit = 30 * time.Second

// Process is the runner's side of a worker.
type Process struct {
	Ready Ready

	cmd      *exec.Cmd
	input    io.WriteCloser
	stderr   bytes.Buffer
	progress atomic.Pointer[Progress]
	ready    chan struct{}
	done     chan struct{}
	outcome  *Outcome
	exit     error
}

// Start gives the task to a command that calls Serve. The function start starts it, perhaps in a namespace.
func Start(cmd *exec.Cmd, start func(*exec.Cmd) error, task Task) (*Process, error) {
	p := &Process{cmd: cmd, ready: make(chan struct{}), done: make(chan struct{})}
	cmd.Stderr, cmd.WaitDelay = &p.stderr, time.Second
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if p.input, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := start(cmd); err != nil {
		return nil, err
	}
	_ = json.NewEncoder(p.input).Encode(task) // Stop says why a worker is gone
	go p.listen(output)
	return p, nil
}

func (p *Process) listen(output io.Reader) {
	defer close(p.done)
	for messages := json.NewDecoder(output); p.outcome == nil; {
		var m message
		switch err := messages.Decode(&m); {
		case err != nil:
			_ = p.input.Close()
			_, _ = io.Copy(io.Discard, output)
			p.exit = errors.Join(p.cmd.Wait(), unlessEOF(err))
			return
		case m.Ready != nil:
			p.Ready = *m.Ready
			close(p.ready)
		case m.Progress != nil:
			p.progress.Store(m.Progress)
		default:
			p.outcome = m.Outcome
		}
	}
	_ = p.input.Close()
	p.exit = p.cmd.Wait()
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Prepared is closed once Ready is set.
func (p *Process) Prepared() <-chan struct{} { return p.ready }

// Done is closed once the worker has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Go lets the worker begin.
func (p *Process) Go() { _, _ = io.WriteString(p.input, "\"go\"\n") } // Stop says why a worker is gone

// Progress returns the latest report, or nil.
func (p *Process) Progress() *Progress { return p.progress.Load() }

// Stop asks the worker to end, and returns what it measured. The outcome is not nil, even with an error.
func (p *Process) Stop() (*Outcome, error) {
	_ = p.input.Close()
	defer time.AfterFunc(stopLimit, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.done
	switch {
	case p.outcome == nil:
		return new(Outcome), fmt.Errorf("it ended without a result (%v): %.2000s", p.exit, strings.TrimSpace(p.stderr.String())) //nolint:errorlint // the exit may be nil
	case p.outcome.Error != "":
		return p.outcome, errors.New(p.outcome.Error)
	}
	return p.outcome, nil
}
