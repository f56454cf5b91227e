// Package peers holds the ends that do our suites' jobs with other people's software, or with none.
package peers

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os/exec"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/host/program"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

const (
	// A loaded machine is slow to start a program, and to end it.
	startLimit = time.Minute
	stopLimit  = 10 * time.Second
)

// Check says why a peer's program cannot run here.
func Check(name string) error {
	path, err := program.Find(name)
	if err == nil && name == "cyclictest" && exec.Command(path, "--loops=1", "--quiet", "--default-system").Run() != nil {
		return errors.New("cyclictest refuses to run without the right to SCHED_FIFO")
	}
	return err
}

// follow runs a program until it ends or ctx does, and hands over each line of its output.
func follow(ctx context.Context, s *worker.Session, command, env []string, each func(line string)) error {
	output, input := io.Pipe()
	p, err := program.Start(command, program.Options{Dir: s.Dir, Env: env, Stdout: input})
	if err != nil {
		return err
	}
	defer p.Kill()
	go func() {
		defer input.Close()
		select {
		case <-p.Done():
		case <-ctx.Done():
			p.Interrupt(stopLimit)
		}
	}()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		each(lines.Text())
	}
	if ctx.Err() == nil && !p.Succeeded() {
		return p.Failure()
	}
	return nil
}
