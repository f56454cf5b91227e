package port

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
)

// patience ends a test that would otherwise hang. No test depends on how long anything takes.
const patience = 30 * time.Second

var (
	loopback = netip.MustParseAddrPort("127.0.0.1:0")
	group    = netip.MustParseAddrPort("239.255.0.1:7400")
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func closing[P Port](t testing.TB, p P) P {
	t.Cleanup(func() { _ = p.Close() })
	return p
}

// hostUDP opens a port in a namespace.
func hostUDP(t testing.TB, h *nettest.Host, o UDPOptions) (u *UDP) {
	t.Helper()
	must(t, h.Do(func() (err error) {
		if o.Interface, err = LookupInterface(h.Interface); err == nil {
			u, err = ListenUDP(o)
		}
		return err
	}))
	return closing(t, u)
}

func listenRawOn(name string) (*Raw, error) {
	on, err := LookupInterface(name)
	if err != nil {
		return nil, err
	}
	return ListenRaw(RawOptions{Interface: on})
}

func hostRaw(t testing.TB, h *nettest.Host) (r *Raw) {
	t.Helper()
	nettest.Need(t, "a raw port", h.Do(func() (err error) {
		r, err = listenRawOn(h.Interface)
		return err
	}))
	return closing(t, r)
}

func at(h *nettest.Host, p Port) netip.AddrPort { return netip.AddrPortFrom(h.Addr, p.Addr().Port()) }

// A route is two ports, and the addresses by which each knows the other.
type route struct {
	sender, receiver Port
	from, to         netip.AddrPort
}

var routes = map[string]func(testing.TB) route{
	"memory": func(t testing.TB) route {
		network := NewNetwork()
		return localRoute(t, func() (Port, error) { return network.Listen(loopback) })
	},
	"loopback": func(t testing.TB) route {
		return localRoute(t, func() (Port, error) { return ListenUDP(UDPOptions{Addr: loopback, Stamps: true}) })
	},
	"udp": func(t testing.TB) route {
		a, b := nettest.Hosts(t)
		sender, receiver := hostUDP(t, a, UDPOptions{}), hostUDP(t, b, UDPOptions{Stamps: true})
		return route{sender, receiver, at(a, sender), at(b, receiver)}
	},
	"raw": func(t testing.TB) route {
		a, b := nettest.Hosts(t)
		sender, receiver := hostUDP(t, a, UDPOptions{}), hostRaw(t, b)
		return route{sender, receiver, at(a, sender), at(b, receiver)}
	},
	"raw on one host": func(t testing.TB) route {
		_, b := nettest.Hosts(t)
		sender, receiver := hostUDP(t, b, UDPOptions{}), hostRaw(t, b)
		return route{sender, receiver, at(b, sender), at(b, receiver)}
	},
}

func localRoute(t testing.TB, listen func() (Port, error)) route {
	var ports [2]Port
	for i := range ports {
		p, err := listen()
		must(t, err)
		ports[i] = closing(t, p)
	}
	return route{ports[0], ports[1], ports[0].Addr(), ports[1].Addr()}
}

func eachRoute(t *testing.T, test func(*testing.T, route)) {
	for name, open := range routes {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

// batchOf makes datagrams of random bytes. Some are next to each other in memory and some are not.
func batchOf(to netip.AddrPort, sizes ...int) (batch []Datagram) {
	var memory []byte
	for i, size := range sizes {
		if i%3 == 0 {
			memory = make([]byte, 0, 3*size)
		}
		start := len(memory)
		for range size {
			memory = append(memory, byte(rand.Uint32()))
		}
		batch = append(batch, Datagram{Data: memory[start:], Addr: to})
	}
	return batch
}

// collect waits for at least n datagrams and returns copies of them.
func collect(t testing.TB, p Port, n int) (got []Datagram) {
	t.Helper()
	watchdog := time.AfterFunc(patience, func() { _ = p.Close() })
	defer watchdog.Stop()
	for len(got) < n {
		p.Wait()
		batch, err := p.Receive()
		if err != nil {
			t.Fatalf("after %d of %d datagrams: %v", len(got), n, err)
		}
		for _, d := range batch {
			d.Data = bytes.Clone(d.Data)
			got = append(got, d)
		}
	}
	return got
}

// expect checks that exactly these datagrams come next.
func expect(t testing.TB, p Port, want []Datagram) []Datagram {
	t.Helper()
	got := collect(t, p, len(want))
	if len(got) != len(want) {
		t.Fatalf("got %d datagrams, want %d", len(got), len(want))
	}
	for i := range want {
		if !bytes.Equal(got[i].Data, want[i].Data) {
			t.Fatalf("datagram %d differs: got %d bytes, sent %d", i, len(got[i].Data), len(want[i].Data))
		}
	}
	return got
}

func deliver(t testing.TB, from, to Port, batch []Datagram) []Datagram {
	t.Helper()
	must(t, from.Send(batch))
	return expect(t, to, batch)
}
