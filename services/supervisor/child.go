package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// ReadyFD is the descriptor to which a supervised service writes a byte when it is ready.
const ReadyFD = 3

const (
	firstRestartDelay = 50 * time.Millisecond
	maxRestartDelay   = 2 * time.Second
	stopLimit         = time.Minute
)

// child keeps one service running.
type child struct {
	name    string
	environ []string
	started chan error // the outcome of the first start
	cancel  context.CancelFunc
	stopped chan error
}

func supervise(name string, environ []string) *child {
	ctx, cancel := context.WithCancel(context.Background())
	c := &child{name: name, environ: environ, started: make(chan error, 1), cancel: cancel, stopped: make(chan error, 1)}
	go func() {
		// The kernel kills the service when the thread that started it ends, so that thread must be kept.
		runtime.LockOSThread()
		c.stopped <- c.keepRunning(ctx)
	}()
	return c
}

func (c *child) stop() error {
	c.cancel()
	return <-c.stopped
}

// keepRunning gives up only on a service that never became ready: that is a mistake in the set-up.
func (c *child) keepRunning(ctx context.Context) error {
	everReady := false
	for delay := firstRestartDelay; ; delay = min(2*delay, maxRestartDelay) {
		wasReady := false
		began := time.Now()
		ended, err := c.runOnce(ctx, func() {
			if wasReady = true; !everReady {
				everReady = true
				c.started <- nil
			}
		})
		switch {
		case ctx.Err() != nil && wasReady && !ended.Success():
			return fmt.Errorf("%s did not stop cleanly: %v", c.name, ended)
		case ctx.Err() != nil:
			return nil
		case !everReady:
			c.started <- fmt.Errorf("%s could not start: %w", c.name, err)
			return nil
		case wasReady && time.Since(began) > delay:
			delay = firstRestartDelay
		}
		slog.Warn("restarting", "service", c.name, "after", err)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(delay):
		}
	}
}

func (c *child) runOnce(ctx context.Context, ready func()) (*os.ProcessState, error) {
	readiness, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer readiness.Close()
	// This path still names the running program after its file has been replaced.
	cmd := exec.CommandContext(ctx, "/proc/self/exe", "serve", c.name, "--supervised")
	cmd.Args[0] = os.Args[0]
	cmd.Env, cmd.Stderr, cmd.ExtraFiles = append(os.Environ(), c.environ...), os.Stderr, []*os.File{theirs}
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET=") // a unit that runs `sqlbus up` expects no word from its children
	// In a group of its own it does not get the terminal's Ctrl-C, which would stop all services at once.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, stopLimit
	err = cmd.Start()
	_ = theirs.Close()
	if err != nil {
		return nil, err
	}
	if n, _ := readiness.Read(make([]byte, 1)); n == 1 {
		ready()
	}
	if err = cmd.Wait(); err == nil {
		err = fmt.Errorf("%v", cmd.ProcessState)
	}
	return cmd.ProcessState, err
}
