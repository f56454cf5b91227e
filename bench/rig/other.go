package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime/debug"

	"github.com/sqlbusrt/sqlbusrt/bench/host"
	"github.com/sqlbusrt/sqlbusrt/bench/remote"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

// DescribeRole is the name under which the worker command offers Describe.
const DescribeRole = "describe"

// Program names this program and its version.
func Program() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return "rt-bench " + build.Main.Version
	}
	return "rt-bench"
}

// reach asks the other machine which of its interfaces leads here.
func (r *Rig) reach(ctx context.Context, other *remote.Host) error {
	if r.config.Bus.Interface == "" {
		return errors.New("--other needs --interface, to say which of this machine's interfaces is measured")
	}
	near, err := port.LookupInterface(r.config.Bus.Interface)
	if err != nil {
		return err
	}
	r.Link, r.Near.Interface, r.Near.Addr, r.Far.remote = near.Name, near.Name, near.Prefix.Addr(), other
	p, err := r.Start(&r.Far, DescribeRole, worker.Task{})
	if err != nil {
		return err
	}
	select {
	case <-p.Done():
	case <-ctx.Done():
	}
	outcome, err := p.Stop()
	if r.Other = outcome.Site; err != nil || r.Other == nil {
		return fmt.Errorf("running rt-bench on %s: %w", other.Destination, errors.Join(err, ctx.Err()))
	}
	if r.Other.Program != Program() {
		return fmt.Errorf("%s has %s, and this is %s: both ends need the same", other.Destination, r.Other.Program, Program())
	}
	r.Far.Interface, r.Far.Addr, r.Far.CPU = r.Other.Interface, r.Other.Addr, r.Other.CPU
	return nil
}

// Describe is the other machine's answer to reach.
func Describe(s *worker.Session, missing map[string]string) error {
	// Connecting a datagram socket picks a route, and sends nothing.
	route, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(s.Other, 1)))
	if err != nil {
		return err
	}
	defer route.Close()
	addr := route.LocalAddr().(*net.UDPAddr).AddrPort().Addr()
	if addr == s.Other {
		return fmt.Errorf("it has the address %s itself: leave out --other to measure on one machine", addr)
	}
	interfaces, err := net.Interfaces()
	for _, candidate := range interfaces {
		if found, err := port.LookupInterface(candidate.Name); err == nil && found.Prefix.Addr() == addr {
			s.Outcome.Site = &worker.Site{
				Program: Program(), Machine: host.Describe(tuning.Plan{Interface: found.Name, Dir: s.Dir}),
				Interface: found.Name, Addr: addr, CPU: tuning.Host().Place(0)[0], Missing: missing,
			}
			return nil
		}
	}
	return errors.Join(fmt.Errorf("its way to %s starts at %s, which is no interface's first address", s.Other, addr), err)
}
