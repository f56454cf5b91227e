package port

import (
	"errors"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestDatagramsArriveWholeAndOnce(t *testing.T) {
	rising := make([]int, 2*outboxSlots)
	for i := range rising {
		rising[i] = i
	}
	shapes := [][]int{
		{64}, {0}, {0, 0, 5, 5, 0},
		{1000, 1000, 1000, 7, 1000, 1001},
		slices.Repeat([]int{1472}, 50),               // more bytes than one run holds
		slices.Repeat([]int{33}, 5*maxSegments),      // more datagrams than one run holds
		rising,                                       // more messages than one call holds
		{14720}, {maxPayload}, {5000, 5000, 5000, 1}, // over the MTU
		{1}, // would be out of place after a repeat of the above
	}
	eachRoute(t, func(t *testing.T, r route) {
		for _, sizes := range shapes {
			for _, d := range deliver(t, r.sender, r.receiver, batchOf(r.to, sizes...)) {
				if d.Addr != r.from {
					t.Fatalf("source is %s, want %s", d.Addr, r.from)
				}
			}
			deliver(t, r.receiver, r.sender, batchOf(r.from, sizes...))
		}
	})
}

func TestStampsTellTheTimeOfArrival(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		want := StampSocket
		if _, raw := r.receiver.(*Raw); raw {
			want = StampEBPF
		}
		const slack = int64(time.Millisecond) // for converting between clocks
		before := time.Now().UnixNano() - slack
		got := deliver(t, r.sender, r.receiver, batchOf(r.to, 64, 9000, 500, 500, 500))
		after := time.Now().UnixNano() + slack
		for _, d := range got {
			if s := d.Stamp; s.Source != want || s.UnixNano < before || s.UnixNano > after {
				t.Errorf("%d bytes: stamp %v, want %v from %d to %d", len(d.Data), s, want, before, after)
			}
		}
	})
}

func TestSendGoesOnAfterAFailure(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		batch := batchOf(r.to, 10, maxPayload+1, 20)
		if err := r.sender.Send(batch); !errors.Is(err, unix.EMSGSIZE) {
			t.Errorf("Send returned %v", err)
		}
		expect(t, r.receiver, slices.Delete(batch, 1, 2))
	})
}

func TestNoAllocation(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		pass := func(from, to Port, batch []Datagram) {
			must(t, from.Send(batch))
			for n, polls := 0, 0; n < len(batch) || polls < 2*pollingAfter; polls++ {
				if n < len(batch) {
					to.Wait()
				}
				got, err := to.Receive()
				must(t, err)
				n += len(got)
			}
			to.Interrupt()
			to.Wait()
		}
		there, back := batchOf(r.to, 64, 900, 900, 900, 4000), batchOf(r.from, 64)
		watchdog := time.AfterFunc(patience, func() { _, _ = r.sender.Close(), r.receiver.Close() })
		defer watchdog.Stop()
		if n := testing.AllocsPerRun(100, func() {
			pass(r.sender, r.receiver, there)
			pass(r.receiver, r.sender, back)
		}); n != 0 {
			t.Errorf("%v allocations a round", n)
		}
	})
}

// With one processor, this ends only if Wait parks, and if no interrupt is lost.
func TestInterruptEndsWait(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	eachRoute(t, func(t *testing.T, r route) {
		r.receiver.Interrupt()
		r.receiver.Wait()
		for range 100 {
			interrupted := make(chan struct{})
			go func() {
				close(interrupted)
				r.receiver.Interrupt()
			}()
			r.receiver.Wait()
			select {
			case <-interrupted:
			default:
				t.Fatal("Wait returned for no reason")
			}
		}
	})
}

func TestWaitSeesWhatArrivedMeanwhile(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		for _, polls := range []int{0, pollingAfter - 1, pollingAfter, 0, 3 * pollingAfter} {
			// Whether or not the sockets are still watched, the datagram comes while nobody waits.
			go r.receiver.Interrupt()
			r.receiver.Wait()
			for range polls {
				_, err := r.receiver.Receive()
				must(t, err)
			}
			deliver(t, r.sender, r.receiver, batchOf(r.to, 8))
		}
	})
}

func TestPollingDoesNotDeafenAWait(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		woke := make(chan struct{})
		go func() {
			r.receiver.Wait()
			close(woke)
		}()
		for range 3 * pollingAfter {
			runtime.Gosched()
			_, err := r.receiver.Receive()
			must(t, err)
		}
		must(t, r.sender.Send(batchOf(r.to, 8)))
		select {
		case <-woke:
		case <-time.After(patience):
			t.Error("Wait missed the datagram")
		}
	})
}

func TestCloseDuringUse(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		var started, ended sync.WaitGroup
		batch := batchOf(r.from, 8)
		for _, use := range []func() error{
			func() error { return r.receiver.Send(batch) },
			func() error { r.receiver.Wait(); _, err := r.receiver.Receive(); return err },
		} {
			started.Add(1)
			ended.Go(func() {
				started.Done()
				var err error
				for err == nil {
					err = use()
				}
				if !errors.Is(err, net.ErrClosed) {
					t.Error(err)
				}
			})
		}
		started.Wait()
		must(t, r.receiver.Close())
		ended.Wait()
		r.receiver.Interrupt()
		r.receiver.Wait()
		r.receiver.Wait()
		if err := r.receiver.Close(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a second Close returned %v", err)
		}
	})
}

func TestAddressesAreExclusive(t *testing.T) {
	network := NewNetwork()
	for name, listen := range map[string]func(netip.AddrPort) (Port, error){
		"memory": func(addr netip.AddrPort) (Port, error) { return network.Listen(addr) },
		"udp":    func(addr netip.AddrPort) (Port, error) { return ListenUDP(UDPOptions{Addr: addr}) },
	} {
		first, err := listen(loopback)
		must(t, err)
		for _, ip := range []netip.Addr{loopback.Addr(), netip.IPv4Unspecified()} {
			if _, err := listen(netip.AddrPortFrom(ip, first.Addr().Port())); !errors.Is(err, unix.EADDRINUSE) {
				t.Errorf("%s on %s: %v", name, ip, err)
			}
		}
		must(t, first.Close())
		second, err := listen(first.Addr())
		must(t, err)
		must(t, second.Close())
		if _, err := listen(netip.MustParseAddrPort("[::1]:0")); err == nil {
			t.Errorf("%s listened on IPv6", name)
		}
	}
}
