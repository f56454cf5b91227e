// Package veth makes two private hosts on one machine, so that tests and benchmarks can multicast, fragment
// and attach eBPF without touching a real network.
package veth

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
)

const (
	mtu        = 1500
	subnetBits = 24
	// linkTimeout allows for the kernel reporting link changes only once a second.
	linkTimeout = 10 * time.Second
)

// Pair is two network namespaces joined by a veth link. They have no names, so they vanish with the process.
type Pair struct {
	A, B *Host
}

// NewPair returns once the link carries traffic. It needs CAP_SYS_ADMIN and CAP_NET_ADMIN.
func NewPair() (*Pair, error) {
	a, err := newHost("veth-a", netip.MustParseAddr("10.77.0.1"))
	if err != nil {
		return nil, err
	}
	b, err := newHost("veth-b", netip.MustParseAddr("10.77.0.2"))
	if err != nil {
		return nil, errors.Join(err, a.close())
	}
	p := &Pair{A: a, B: b}
	if err := p.connect(); err != nil {
		return nil, errors.Join(fmt.Errorf("join two network namespaces by veth: %w", err), p.Close())
	}
	return p, nil
}

// Close kills the commands started on the hosts. Each namespace goes when its last socket does.
func (p *Pair) Close() error { return errors.Join(p.A.close(), p.B.close()) }

func (p *Pair) connect() error {
	err := p.A.Do(func() error {
		attrs := netlink.NewLinkAttrs()
		attrs.Name, attrs.MTU = p.A.Interface, mtu
		veth := netlink.NewVeth(attrs)
		veth.PeerName, veth.PeerNamespace = p.B.Interface, netlink.NsFd(p.B.namespace)
		return netlink.LinkAdd(veth)
	})
	if err != nil {
		return err
	}
	if err := errors.Join(p.A.Do(p.A.configure), p.B.Do(p.B.configure)); err != nil {
		return err
	}
	return errors.Join(p.A.Do(p.A.awaitLink), p.B.Do(p.B.awaitLink))
}

func (h *Host) configure() error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	link, err := netlink.LinkByName(h.Interface)
	if err != nil {
		return err
	}
	subnet := &net.IPNet{IP: h.Addr.AsSlice(), Mask: net.CIDRMask(subnetBits, 32)}
	multicast := &net.IPNet{IP: net.IP{224, 0, 0, 0}, Mask: net.CIDRMask(4, 32)}
	return errors.Join(
		netlink.LinkSetUp(loopback),
		netlink.AddrAdd(link, &netlink.Addr{IPNet: subnet}),
		netlink.LinkSetUp(link),
		netlink.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Dst: multicast, Scope: netlink.SCOPE_LINK}),
	)
}

// awaitLink waits out the moment in which a link that is up still drops what is sent.
func (h *Host) awaitLink() error {
	for deadline := time.Now().Add(linkTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		link, err := netlink.LinkByName(h.Interface)
		if err != nil {
			return err
		}
		if link.Attrs().OperState == netlink.OperUp {
			// The state is set just before the queue is started, under a lock that any change also takes.
			return netlink.LinkSetUp(link)
		}
	}
	return fmt.Errorf("%s is not running after %s", h.Interface, linkTimeout)
}
