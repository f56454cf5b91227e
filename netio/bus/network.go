package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// RTPS's well-known ports: each domain has a block, and each participant on a host a pair within it.
const (
	portBase        = 7400
	portsPerDomain  = 250
	firstUnicast    = 10
	localIndexes    = (portsPerDomain - firstUnicast) / 2
	peerIndexes     = 32 // tried on a listed peer that has no port
	ipAndUDPHeaders = 28
	largestMTU      = 9000

	sendWait = 20 * time.Millisecond
)

var (
	loopback       = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	discoveryGroup = netip.AddrFrom4([4]byte{239, 255, 0, 1})
)

// Network is where a bus may send, and whom it listens to.
type Network struct {
	Interface *port.Interface // nil: loopback only
	Domain    int

	allow []netip.Prefix
	group netip.AddrPort
	peers []netip.AddrPort
}

// NewNetwork looks up the configured interface and peers.
func NewNetwork(ctx context.Context, c configs.Bus) (*Network, error) {
	n := &Network{Domain: c.Domain, allow: c.Allow}
	if c.Interface != "" {
		var err error
		if n.Interface, err = port.LookupInterface(c.Interface); err != nil {
			return nil, err
		}
		if len(n.allow) == 0 {
			n.allow = []netip.Prefix{n.Interface.Prefix.Masked()}
		}
		if c.Multicast && n.Interface.Multicast {
			n.group = netip.AddrPortFrom(discoveryGroup, uint16(portBase+portsPerDomain*n.Domain))
		}
	}
	for _, peer := range c.Peers {
		if err := n.addPeer(ctx, peer); err != nil {
			return nil, fmt.Errorf("[bus] peers: %s: %w", peer, err)
		}
	}
	return n, nil
}

func (n *Network) addPeer(ctx context.Context, peer string) error {
	host, portText, err := net.SplitHostPort(peer)
	if err != nil {
		host = peer
	}
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	if err != nil {
		return err
	}
	addr := addrs[0].Unmap()
	if !n.Allowed(addr) {
		return errors.New("it is outside the interface's subnet; add its network to [bus] allow")
	}
	if portText == "" {
		n.peers = append(n.peers, n.wellKnown(addr, peerIndexes)...)
		return nil
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	n.peers = append(n.peers, netip.AddrPortFrom(addr, uint16(number)))
	return err
}

// Allowed reports whether the bus talks with an address.
func (n *Network) Allowed(addr netip.Addr) bool {
	if addr.IsLoopback() || addr == n.Addr() {
		return true
	}
	unicast := addr.IsGlobalUnicast() || addr.IsLinkLocalUnicast()
	return unicast && slices.ContainsFunc(n.allow, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// Addr is this host's address on the bus.
func (n *Network) Addr() netip.Addr {
	if n.Interface == nil {
		return loopback
	}
	return n.Interface.Prefix.Addr()
}

// ListenAddr is the address to bind. With an interface it takes loopback too, for programs on this host
// that name none.
func (n *Network) ListenAddr() netip.Addr {
	if n.Addr().IsLoopback() {
		return loopback
	}
	return netip.IPv4Unspecified()
}

// DatagramSize is the largest datagram that needs no IP fragments.
func (n *Network) DatagramSize() int {
	if n.Interface == nil {
		return largestMTU - ipAndUDPHeaders
	}
	return min(n.Interface.MTU, largestMTU) - ipAndUDPHeaders
}

func (n *Network) wellKnown(addr netip.Addr, indexes int) (list []netip.AddrPort) {
	first := portBase + portsPerDomain*n.Domain + firstUnicast
	for number := first; len(list) < indexes && number <= math.MaxUint16; number += 2 {
		list = append(list, netip.AddrPortFrom(addr, uint16(number)))
	}
	return list
}

func (n *Network) seek() []netip.AddrPort {
	if n.group.IsValid() {
		return append(slices.Clip(n.peers), n.group)
	}
	return n.peers
}

// listen takes the first free well-known port, where peers without multicast will look. With none free it
// takes any, and can still find those peers itself.
func (n *Network) listen() (p *port.UDP, err error) {
	for _, addr := range append(n.wellKnown(n.ListenAddr(), localIndexes), netip.AddrPortFrom(n.ListenAddr(), 0)) {
		p, err = port.ListenUDP(port.UDPOptions{Addr: addr, Group: n.group, Interface: n.Interface, Stamps: true, SendWait: sendWait})
		if !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	return p, err
}

// DomainInUse reports whether a participant on this host has one of the domain's first ports.
func DomainInUse(domain int) bool {
	for _, addr := range (&Network{Domain: domain}).wellKnown(loopback, peerIndexes) {
		p, err := port.ListenUDP(port.UDPOptions{Addr: addr})
		if err != nil {
			return true
		}
		_ = p.Close() // nothing was sent
	}
	return false
}

// NewPrefix returns a participant's name. It starts with the vendor id, as RTPS asks, and is otherwise random.
func NewPrefix() (prefix wire.Prefix) {
	_, _ = rand.Read(prefix[2:]) // it cannot fail
	return prefix
}
