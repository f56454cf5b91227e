package port

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
)

func awaitInput(t *testing.T, fd int) {
	t.Helper()
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(patience.Milliseconds()))
		if n == 1 {
			return
		}
		if !errors.Is(err, unix.EINTR) {
			t.Fatalf("no input: %v", err)
		}
	}
}

func TestMulticastReachesEveryMember(t *testing.T) {
	a, b := nettest.Hosts(t)
	o := UDPOptions{Group: group}
	members := []*UDP{hostUDP(t, a, o), hostUDP(t, a, o), hostUDP(t, b, o)}
	otherGroup := netip.AddrPortFrom(group.Addr().Next(), group.Port())
	outsider := hostUDP(t, b, UDPOptions{Group: otherGroup})

	batch := batchOf(group, 200, 200, 3000)
	must(t, members[0].Send(batch))
	for _, member := range members {
		if from := expect(t, member, batch)[0].Addr; from != at(a, members[0]) {
			t.Errorf("source is %s", from)
		}
	}
	deliver(t, members[0], outsider, batchOf(otherGroup, 9))
}

func TestPollingFindsTheGroup(t *testing.T) {
	a, _ := nettest.Hosts(t)
	u := hostUDP(t, a, UDPOptions{Group: group})
	for range 2 {
		must(t, u.Send(batchOf(group, 8)))
		awaitInput(t, u.group)
		found := 0
		for range groupEvery {
			got, err := u.Receive()
			must(t, err)
			found += len(got)
		}
		if found != 1 {
			t.Fatalf("%d polls found %d datagrams", groupEvery, found)
		}
	}
}

func TestRunsAreSegmentedUntilRefused(t *testing.T) {
	r := routes["udp"](t)
	sender, receiver := r.sender.(*UDP), r.receiver.(*UDP)
	large, small := batchOf(r.to, 2000, 2000), batchOf(r.to, slices.Repeat([]int{100}, 40)...)
	deliver(t, sender, receiver, large)
	if n := sender.outbox.refusals.run(large); n != 1 {
		t.Errorf("a run of %d would be tried again over the MTU", n)
	}
	must(t, sender.Send(small))
	awaitInput(t, receiver.FD())
	expect(t, receiver, small)
	if receiver.inbox.filled != 1 {
		t.Errorf("one run came as %d messages", receiver.inbox.filled)
	}
}

func TestSendWaitsForRoomOnlyAsAllowed(t *testing.T) {
	a, _ := nettest.Hosts(t)
	// Datagrams for a host that does not answer ARP stay charged to the socket.
	absent := netip.AddrPortFrom(a.Addr.Next().Next(), 9)
	for _, wait := range []time.Duration{0, 30 * time.Millisecond} {
		u := hostUDP(t, a, UDPOptions{SendWait: wait})
		must(t, unix.SetsockoptInt(u.FD(), unix.SOL_SOCKET, unix.SO_SNDBUF, 1))
		start := time.Now()
		err := u.Send(batchOf(absent, 1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007))
		if waited := time.Since(start); !errors.Is(err, unix.EAGAIN) || waited < wait {
			t.Errorf("allowed %s, Send returned %v after %s", wait, err, waited)
		}
	}
}

func TestSendRefusesAddressesThatAreNotIPv4(t *testing.T) {
	r := routes["loopback"](t)
	good := batchOf(r.to, 5)
	for _, bad := range []netip.AddrPort{{}, netip.AddrPortFrom(netip.IPv6Loopback(), r.to.Port())} {
		if err := r.sender.Send(append(batchOf(bad, 9, 9), good...)); err == nil {
			t.Errorf("sent to %s", bad)
		}
		expect(t, r.receiver, good)
	}
}

func TestHardwareStampsCountOnlyOnUTC(t *testing.T) {
	const now = int64(1_800_000_000 * time.Second)
	for hardware, want := range map[int64]Stamp{
		0:                           {now, StampSocket},
		now - 20_000:                {now - 20_000, StampHardware},
		now + int64(37*time.Second): {now, StampSocket},
	} {
		if got := (control{software: now, hardware: hardware}).stamp(); got != want {
			t.Errorf("hardware %d gave %v, want %v", hardware, got, want)
		}
	}
}

func TestLookupInterface(t *testing.T) {
	a, _ := nettest.Hosts(t)
	refused := func(name, want string) {
		if _, err := LookupInterface(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must(t, a.Do(func() error {
		link, err := netlink.LinkByName(a.Interface)
		must(t, err)
		got, err := LookupInterface(a.Interface)
		must(t, err)
		want := Interface{
			Name: a.Interface, Index: link.Attrs().Index, MTU: 1500, Prefix: netip.PrefixFrom(a.Addr, 24), Multicast: true,
		}
		if *got != want {
			t.Errorf("got %+v, want %+v", *got, want)
		}
		refused("eth7", a.Interface)
		addr, err := netlink.ParseAddr(want.Prefix.String())
		must(t, err)
		must(t, netlink.AddrDel(link, addr))
		refused(a.Interface, "has no IPv4 address")
		must(t, netlink.LinkSetDown(link))
		refused(a.Interface, "is down")
		return nil
	}))
}
