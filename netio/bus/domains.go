package bus

import (
	"maps"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Ports from here on are handed out at random, and say nothing of a domain.
const firstEphemeralPort = 32768

// LocalDomains guesses, from the UDP ports that are bound, on which domains this host has participants.
func LocalDomains() []int {
	sockets, _ := netlink.SocketDiagUDP(unix.AF_INET) // no guess is a guess too
	domains := map[int]bool{}
	for _, s := range sockets {
		number := int(s.ID.SourcePort)
		if offset := (number - portBase) % portsPerDomain; number >= portBase && number < firstEphemeralPort && (offset == 0 || offset == firstUnicast) {
			domains[(number-portBase)/portsPerDomain] = true
		}
	}
	return slices.Sorted(maps.Keys(domains))
}
