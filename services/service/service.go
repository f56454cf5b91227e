// Package service is what every service does around its own work: it claims its name in the state folder,
// enters real time, and says when it is ready.
package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/seal"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// The services' names.
const (
	Database = "database"
	Ingest   = "ingest"
	Journal  = "journal"
	Insert   = "insert"
	Discover = "discover"
	Worker   = "query-worker"
	Query    = "query"
)

const claimWait = 2 * time.Second

// Names returns the services that a configuration needs, in the order in which they start.
func Names(c *configs.Config) []string {
	names := []string{Database, Ingest, Journal, Insert, Discover, Worker, Query}
	if c.Database.DSN != "" {
		return names[1:]
	}
	return names
}

// Info is how a running service describes itself to `sqlbus status`.
type Info struct {
	PID       int       `json:"pid"`
	Grant     *rt.Grant `json:"grant,omitempty"`
	Port      string    `json:"port,omitempty"`
	Stamp     string    `json:"stamp,omitempty"`
	Interface string    `json:"interface,omitempty"`
	Notice    string    `json:"notice,omitempty"` // something that it wanted and does without
}

// Advice is what the operator should hear once.
func (i *Info) Advice() (lines []string) {
	if i.Grant != nil && i.Grant.Advice() != "" {
		lines = append(lines, "running without full real time:\n"+i.Grant.Advice())
	}
	if i.Notice != "" {
		lines = append(lines, i.Notice)
	}
	return lines
}

// Service is a running service's surroundings.
type Service struct {
	Config *configs.Config
	Dir    state.Dir
	Key    *seal.Key
	Info   Info

	claim      *state.Claim
	supervisor *os.File
}

// Start claims the name, and makes the site key if there is none. The supervisor, unless nil, is a pipe that
// learns of readiness; it also gives the advice, so that this is said once for all services.
func Start(c *configs.Config, name string, supervisor *os.File) (*Service, error) {
	dir, err := state.Open(c.Dir)
	if err != nil {
		return nil, err
	}
	s := &Service{Config: c, Dir: dir, Info: Info{PID: os.Getpid()}, supervisor: supervisor}
	if s.claim, err = Claim(dir, name); err != nil {
		return nil, err
	}
	if c.MakesKey() {
		if _, err := state.CreateOnce(c.KeyFile, seal.Generate); err != nil {
			return nil, fmt.Errorf("making the site key: %w", err)
		}
	}
	s.Key, err = seal.Load(c.KeyFile, false)
	return s, err
}

// Claim takes a name in the state folder, allowing a holder that was just killed a moment to end.
func Claim(dir state.Dir, name string) (*state.Claim, error) {
	for deadline := time.Now().Add(claimWait); ; time.Sleep(claimWait / 100) {
		if claim, err := dir.Claim(name); !errors.Is(err, state.ErrClaimed) || time.Now().After(deadline) {
			return claim, err
		}
	}
}

// EnterRealTime gives the whole process its configured priority and CPUs.
func (s *Service) EnterRealTime(c configs.RTService) error {
	grant, err := rt.Enter(rt.Options{Priority: c.Priority, CPUs: c.CPUs, Required: s.Config.RT.Required})
	s.Info.Grant = &grant
	return err
}

// Ready publishes Info and tells the supervisor.
func (s *Service) Ready() error {
	if err := s.claim.Publish(s.Info); err != nil {
		return err
	}
	if s.supervisor == nil {
		for _, advice := range s.Info.Advice() {
			fmt.Fprintln(os.Stderr, advice)
		}
		return nil
	}
	_, err := s.supervisor.Write([]byte{1})
	return err
}

// Close gives up the name.
func (s *Service) Close() error { return s.claim.Close() }

// Draining returns a context that outlasts ctx by the limit, for the work that follows a stop.
func Draining(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	draining, cancel := context.WithCancel(context.WithoutCancel(ctx))
	release := context.AfterFunc(ctx, func() { time.AfterFunc(limit, cancel) })
	return draining, func() {
		release()
		cancel()
	}
}

// Target is the configured database.
func Target(c *configs.Config) store.Target {
	return store.Target{Dir: state.Dir(c.Dir), DSN: c.Database.DSN, QueryDSN: c.Database.QueryDSN}
}
