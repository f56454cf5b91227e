package port

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
)

// Interface is a network interface that is up and has an IPv4 address.
type Interface struct {
	Name       string
	Index, MTU int
	// Prefix is the interface's first address, unmasked, with the length of its subnet.
	Prefix              netip.Prefix
	Multicast, Loopback bool
}

// LookupInterface finds an interface by name. Its errors say what the user can do instead.
func LookupInterface(name string) (*Interface, error) {
	links, err := dump(netlink.LinkList)
	if err != nil {
		return nil, fmt.Errorf("list network interfaces: %w", err)
	}
	var names []string
	for _, link := range links {
		attrs := link.Attrs()
		if attrs.Name == name || slices.Contains(attrs.AltNames, name) {
			return describe(link)
		}
		names = append(names, attrs.Name)
	}
	return nil, fmt.Errorf("no network interface is named %q; this host has %s", name, strings.Join(names, ", "))
}

func describe(link netlink.Link) (*Interface, error) {
	attrs := link.Attrs()
	if attrs.Flags&net.FlagUp == 0 {
		return nil, fmt.Errorf("network interface %s is down; bring it up with: ip link set %[1]s up", attrs.Name)
	}
	addrs, err := dump(func() ([]netlink.Addr, error) { return netlink.AddrList(link, netlink.FAMILY_V4) })
	if err != nil {
		return nil, fmt.Errorf("list the addresses of %s: %w", attrs.Name, err)
	}
	if len(addrs) == 0 {
		return nil, fmt.Errorf("network interface %s has no IPv4 address; give it one with: ip address add ADDRESS/LENGTH dev %[1]s", attrs.Name)
	}
	ip, _ := netip.AddrFromSlice(addrs[0].IP.To4())
	bits, _ := addrs[0].Mask.Size()
	return &Interface{
		Name: attrs.Name, Index: attrs.Index, MTU: attrs.MTU,
		Prefix:    netip.PrefixFrom(ip, bits),
		Multicast: attrs.Flags&net.FlagMulticast != 0,
		Loopback:  attrs.Flags&net.FlagLoopback != 0,
	}, nil
}

// dump repeats a netlink listing that a change to the host's links interrupted.
func dump[T any](list func() ([]T, error)) (items []T, err error) {
	for range 5 {
		if items, err = list(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return items, err
}
