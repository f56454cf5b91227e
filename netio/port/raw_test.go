package port

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
)

// holdVariable makes the test binary hold a raw port on the interface that it names.
const holdVariable = "PORT_TEST_HOLD"

func TestMain(m *testing.M) {
	if name := os.Getenv(holdVariable); name != "" {
		r, err := listenRawOn(name)
		fmt.Println(err)
		if err == nil {
			time.Sleep(patience)
			_ = r.Close()
		}
		return
	}
	m.Run()
}

// attached counts the programs at the ingress of the host's link and loopback.
func attached(t *testing.T, h *nettest.Host) (n int) {
	must(t, h.Do(func() error {
		for _, name := range []string{h.Interface, "lo"} {
			on, err := LookupInterface(name)
			must(t, err)
			found, err := link.QueryPrograms(link.QueryOptions{Target: on.Index, Attach: ebpf.AttachTCXIngress})
			must(t, err)
			n += len(found.Programs)
		}
		return nil
	}))
	return n
}

func TestRawDetaches(t *testing.T) {
	a, _ := nettest.Hosts(t)
	awaitAttached := func(want int) {
		t.Helper()
		for deadline := time.Now().Add(patience); attached(t, a) != want; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d programs are attached, want %d", attached(t, a), want)
			}
		}
	}
	r := hostRaw(t, a)
	awaitAttached(2)
	must(t, r.Close())
	awaitAttached(0)

	cmd := exec.CommandContext(t.Context(), "/proc/self/exe")
	cmd.Env = append(os.Environ(), holdVariable+"="+a.Interface)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, a.Start(cmd))
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the child said %q", line)
	}
	awaitAttached(2)
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	awaitAttached(0)
}

func TestRawLeavesOtherProgramsAlone(t *testing.T) {
	a, b := nettest.Hosts(t)
	raw, sender := hostRaw(t, b), hostUDP(t, a, UDPOptions{Group: group})
	other := hostUDP(t, b, UDPOptions{Group: group, Stamps: true})
	for _, batch := range [][]Datagram{batchOf(at(b, other), 64, 9000, 500, 500), batchOf(group, 64, 9000)} {
		deliver(t, sender, raw, batchOf(at(b, raw), 9000))
		for _, d := range deliver(t, sender, other, batch) {
			if d.Stamp.UnixNano&tagMark != 0 {
				t.Errorf("another program's %d bytes were tagged", len(d.Data))
			}
		}
	}
	if n, _ := unix.IoctlGetInt(raw.FD(), unix.SIOCINQ); n != 0 {
		t.Errorf("the filter let in another program's packet of %d bytes", n)
	}
	err := b.Do(func() error {
		_, err := ListenUDP(UDPOptions{Addr: at(b, raw)})
		return err
	})
	if !errors.Is(err, unix.EADDRINUSE) {
		t.Errorf("binding the raw port's number: %v", err)
	}
}

func TestRawOnAnotherInterface(t *testing.T) {
	a, b := nettest.Hosts(t)
	var raw *Raw
	nettest.Need(t, "a raw port", b.Do(func() (err error) {
		raw, err = listenRawOn("lo")
		return err
	}))
	closing(t, raw)
	sender := hostUDP(t, a, UDPOptions{})
	must(t, sender.Send(batchOf(at(b, raw), 100, 100)))
	if s := deliver(t, sender, raw, batchOf(at(b, raw), 64))[0].Stamp; s.Source != StampSocket || s.UnixNano == 0 {
		t.Errorf("an untagged frame has the stamp %v", s)
	}
}

func TestRawNamesTheMissingCapability(t *testing.T) {
	a, _ := nettest.Hosts(t)
	must(t, hostRaw(t, a).Close())
	needed := map[string]uint64{
		"CAP_NET_RAW": 1 << unix.CAP_NET_RAW, "CAP_BPF": 1 << unix.CAP_BPF, "CAP_NET_ADMIN": 1 << unix.CAP_NET_ADMIN,
	}
	// Capabilities belong to a thread, and this one ends with the call.
	listenWithout := func(name string) error {
		return a.Do(func() error {
			var sets [2]unix.CapUserData
			for other, bit := range needed {
				if other != name {
					sets[0].Effective |= uint32(bit)
					sets[1].Effective |= uint32(bit >> 32)
				}
			}
			sets[0].Permitted, sets[1].Permitted = sets[0].Effective, sets[1].Effective
			must(t, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]))
			r, err := listenRawOn(a.Interface)
			if err != nil {
				return err
			}
			return r.Close()
		})
	}
	must(t, listenWithout("nothing"))
	for name := range needed {
		if err := listenWithout(name); !errors.Is(err, unix.EPERM) || !strings.Contains(err.Error(), name) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}
