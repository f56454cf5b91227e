package load

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/host/program"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

const (
	// An emulated CPU starts a dozen programs slowly.
	startLimit = 2 * time.Minute
	lookEvery  = 100 * time.Millisecond
)

// Run is the role that applies Task.Load, with its files under Task.Dir. It is ready once every program is at
// work, and fails if one ends before ctx does.
func Run(ctx context.Context, s *worker.Session) error {
	if err := Check(s.Load); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(s.Dir, "load-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	jobs := planHere(s.Load)
	if err := checkRoom(jobs, dir); err != nil {
		return err
	}

	ctx, fail := context.WithCancelCause(ctx)
	var starting, running sync.WaitGroup
	for _, j := range jobs {
		starting.Add(1)
		running.Go(func() {
			atWork := sync.OnceFunc(starting.Done)
			defer atWork()
			fail(j.keepUp(ctx, dir, atWork))
		})
	}
	slow := time.AfterFunc(startLimit, func() { fail(fmt.Errorf("the load was not at work after %s", startLimit)) })
	starting.Wait()
	if slow.Stop(); ctx.Err() == nil {
		if err := s.Begin(ctx, 0); err != nil {
			fail(err)
		}
	}
	<-ctx.Done()
	running.Wait()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// keepUp runs the job until ctx ends or the job fails.
func (j job) keepUp(ctx context.Context, dir string, atWork func()) error {
	for look := time.Tick(lookEvery); ctx.Err() == nil; look = nil {
		if err := j.runOnce(ctx, dir, look, atWork); err != nil {
			return fmt.Errorf("the load %q: %w", j.command, err)
		}
	}
	return nil
}

func (j job) runOnce(ctx context.Context, dir string, look <-chan time.Time, atWork func()) error {
	p, err := program.Start(j.words(), program.Options{Dir: dir, Normal: true})
	if err != nil {
		return err
	}
	defer p.Kill()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-p.Done():
			if !j.repeats || !p.Succeeded() {
				return p.Failure()
			}
			atWork()
			return nil
		case <-look:
			if p.ChildrenHaveWorked() {
				atWork()
				look = nil
			}
		}
	}
}
