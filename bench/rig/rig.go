// Package rig is where a run takes place: two ends on a private bus, a scratch folder and a scratch recorder.
// It reads the user's configuration for its scheduling, and never touches their state folder.
package rig

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/bench/remote"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/veth"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

// Runs keep to domains that people rarely use, and whose ports are not handed out at random.
const firstDomain, domains = 30, 30

// Rig is the machine under test and its other end.
type Rig struct {
	// Near has the recorder. Far has the sensor, and is on this machine too unless Other is set.
	Near, Far Site
	// SpareCPU is one of this machine's, and not Near's if there is a choice.
	SpareCPU int
	Other    *worker.Site
	Link     string
	Scratch  *Scratch
	// Notice says why there are no namespaces.
	Notice string

	config *configs.Config
	domain int
	closer []func() error
}

// Options say where to run.
type Options struct {
	Config *configs.Config
	// Other is the far machine, which is reached through the configured interface. Nil keeps to this machine.
	Other *remote.Host
	// ScratchIn is the scratch folder's parent, or empty for the user's cache.
	ScratchIn string
}

// New sets a rig up.
func New(ctx context.Context, o Options) (_ *Rig, err error) {
	r := &Rig{config: o.Config}
	defer func() {
		if err != nil {
			_ = r.Close() // the first error is the one to tell
		}
	}()
	if r.Scratch, err = newScratch(o.ScratchIn); err != nil {
		return nil, err
	}
	r.closer = append(r.closer, r.Scratch.remove)
	if err := r.reserveDomain(); err != nil {
		return nil, err
	}
	r.Near.CPU = slices.Concat(o.Config.RT.Ingest.CPUs, tuning.Host().Place(0))[0]
	r.SpareCPU = spareCPU(r.Near.CPU)
	r.Far.CPU = r.SpareCPU
	if o.Other != nil {
		return r, r.reach(ctx, o.Other)
	}
	pair, err := veth.NewPair()
	if err != nil {
		r.Near.Addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		r.Far.Addr, r.Link, r.Notice = r.Near.Addr, "loopback", fmt.Sprintf("using loopback and socket stamps: cannot %v", err)
		return r, nil
	}
	r.Link, r.closer = "veth", append(r.closer, pair.Close)
	for site, host := range map[*Site]*veth.Host{&r.Near: pair.A, &r.Far: pair.B} {
		site.Interface, site.Addr, site.namespace = host.Interface, host.Addr, host
	}
	return r, nil
}

// Close removes the namespaces and the scratch folder.
func (r *Rig) Close() (err error) {
	for _, closer := range slices.Backward(r.closer) {
		err = errors.Join(err, closer())
	}
	return err
}

// reserveDomain keeps away from the user's bus and from other runs, which matters wherever there is no namespace.
func (r *Rig) reserveDomain() error {
	for _, offset := range rand.Perm(domains) {
		if r.domain = firstDomain + offset; r.domain == r.config.Bus.Domain || bus.DomainInUse(r.domain) {
			continue
		}
		if reservation, err := net.Listen("unix", fmt.Sprint("@rt-bench-domain-", r.domain)); err == nil {
			r.closer = append(r.closer, reservation.Close)
			return nil
		}
	}
	return fmt.Errorf("the DDS domains %d to %d are all in use on this machine", firstDomain, firstDomain+domains-1)
}
