// Package supervisor runs the services as child processes, and restarts those that die.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// Each stage starts together, once the one before it is ready. Writers find the recorder last, when all
// that their samples pass through is there.
var stages = [][]string{
	{service.Database, service.Ingest, service.Journal},
	{service.Insert},
	{service.Worker, service.Query, service.Discover},
}

// Run starts the services, calls ready with the advice that they have for the operator, and drains them
// once ctx ends.
func Run(ctx context.Context, c *configs.Config, ready func(advice []string)) (err error) {
	dir, err := state.Open(c.Dir)
	if err != nil {
		return err
	}
	if dir.Shared() {
		return service.ErrInstalled(dir)
	}
	claim, err := service.Claim(dir, "up")
	if errors.Is(err, state.ErrClaimed) {
		return fmt.Errorf("another `sqlbus up` is already running in %s", dir)
	} else if err != nil {
		return err
	}
	defer claim.Close()
	children := map[string]*child{}
	defer func() {
		for _, name := range service.StopOrder {
			if running := children[name]; running != nil {
				err = errors.Join(err, running.stop())
			}
		}
	}()
	for _, stage := range stages {
		stage = slices.DeleteFunc(slices.Clone(stage), func(name string) bool { return !slices.Contains(service.Names(c), name) })
		for _, name := range stage {
			children[name] = supervise(name, c.Environ())
		}
		for _, name := range stage {
			select {
			case <-ctx.Done():
				return nil
			case err := <-children[name].started:
				if err != nil {
					return err
				}
			}
		}
	}
	ready(advice(dir))
	<-ctx.Done()
	return nil
}

// advice is that of the first service that has any, since all of them run with the same rights.
func advice(dir state.Dir) []string {
	for _, name := range service.RealTime {
		if info, err := service.Describe(dir, name); err == nil && len(info.Advice()) > 0 {
			return info.Advice()
		}
	}
	return nil
}
