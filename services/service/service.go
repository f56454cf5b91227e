// Package service is what every service does around its own work: it claims its name in the state folder,
// enters real time, and says when it is ready.
package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/seal"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const claimWait = 2 * time.Second

// Info is how a running service describes itself to `sqlbus status`.
type Info struct {
	PID       int       `json:"pid"`
	Grant     *rt.Grant `json:"grant,omitempty"`
	Port      string    `json:"port,omitempty"`
	Stamp     string    `json:"stamp,omitempty"`
	Interface string    `json:"interface,omitempty"`
	Notice    string    `json:"notice,omitempty"` // something that it wanted and does without
}

// Describe returns what a service has published. Its PID is 0 while the service is not ready.
func Describe(dir state.Dir, name string) (info Info, err error) {
	_, err = dir.Holder(name, &info)
	return info, err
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
	Config   *configs.Config
	Dir      state.Dir
	Key      *seal.Key
	Info     Info
	Watchdog *Watchdog

	name       string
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
	if dir.Shared() && os.Geteuid() == 0 {
		return nil, ErrInstalled(dir)
	}
	s := &Service{Config: c, Dir: dir, Info: Info{PID: os.Getpid()}, name: name, supervisor: supervisor}
	if s.claim, err = Claim(dir, name); err != nil {
		return nil, err
	}
	if s.Watchdog, err = NewWatchdog(); err != nil {
		return nil, err
	}
	if err := MakeKey(c); err != nil {
		return nil, err
	}
	s.Key, err = seal.Load(c.KeyFile, false)
	return s, err
}

// ErrInstalled refuses to run services in the package's state folder as anyone but their own users, who could
// not open the files that this would leave.
func ErrInstalled(dir state.Dir) error {
	return fmt.Errorf("%s belongs to the installed services: run `systemctl start sqlbus.target`, or name another folder with --dir", dir)
}

// MakeKey makes the site key, if it is the state folder's own and is missing.
func MakeKey(c *configs.Config) error {
	if !c.MakesKey() {
		return nil
	}
	dir, err := state.Open(c.Dir)
	if err != nil {
		return err
	}
	create := state.CreateOnce
	if dir.Shared() {
		create = state.CreateShared
	}
	if _, err := create(c.KeyFile, seal.Generate); err != nil {
		return fmt.Errorf("making the site key: %w", err)
	}
	return nil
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
	if len(c.CPUs) == 0 {
		c.CPUs = tuning.Host().Place(slices.Index(RealTime, s.name))
	}
	grant, err := rt.Enter(rt.Options{Priority: c.Priority, CPUs: c.CPUs, Required: s.Config.RT.Required})
	s.Info.Grant = &grant
	return err
}

// Ready publishes Info and tells the supervisor or systemd.
func (s *Service) Ready() error {
	if err := s.claim.Publish(s.Info); err != nil {
		return err
	}
	if s.supervisor == nil {
		for _, advice := range s.Info.Advice() {
			fmt.Fprintln(os.Stderr, advice)
		}
		return NotifyStarted("ready")
	}
	_, err := s.supervisor.Write([]byte{1})
	return err
}

// NotifyStarted lets systemd, if it runs this process, start the units that wait for it.
func NotifyStarted(status string) error {
	_, err := daemon.SdNotify(false, daemon.SdNotifyReady+"\nSTATUS="+status)
	return err
}

// Await connects to another service's packet socket, however long that service is away.
func (s *Service) Await(ctx context.Context, socket string) (conn *net.UnixConn, err error) {
	s.Watchdog.Excuse(func() { conn, err = link.Dial(ctx, s.Dir, link.Network, socket) })
	return conn, err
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

// TuningPlan is what the configuration asks of the machine.
func TuningPlan(c *configs.Config) tuning.Plan {
	return tuning.Plan{
		Interface: c.Bus.Interface, Dir: c.Dir,
		Ingest: tuning.Service(c.RT.Ingest), Journal: tuning.Service(c.RT.Journal),
		Query: tuning.Service(c.RT.Query), Insert: tuning.Service(c.RT.Insert),
	}
}
