//go:build boot

package boottest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/images/vm"
)

func TestFleet(t *testing.T) {
	l := newLab(t)
	key, folder, disk := filepath.Join(t.TempDir(), "key"), t.TempDir(), l.copyOfImage()
	l.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	public, err := os.ReadFile(key + ".pub")
	l.Must(err)
	l.writeSettings(disk, l.settings(`["record", "query"]`, "[]", "ssh_keys = [", fmt.Sprintf("ssh_keys = [%q,", strings.TrimSpace(string(public)))))
	g := l.newGuest(vm.Machine{CPUs: 1, Disks: []vm.Disk{{File: disk, Controller: vm.Virtio}}}, "virtio-net-pci")
	g.powerOn()
	fingerprint := g.logIn("")
	g.client = nil

	fleet := l.Start("rt-bench", "fleet", "--out", folder, l.File("hosts.toml", fmt.Sprintf(`
		suites = ["wakeup"]
		duration = "1s"
		load = "cpu"
		peers = true
		[[host]]
		name = "dead"
		ssh = "ssh://root@127.0.0.1:22" # in the lab's namespace, where nothing listens
		ssh_config = "/dev/null"
		[[host]]
		name = "guest"
		ssh = "root@%s"
		ssh_config = "/dev/null"
		identity = %q
		host_key = %q`, guestAddress, key, fingerprint)))
	g.eventually("the fleet", fleet.Ended)
	if err := fleet.Wait(); err == nil || !strings.Contains(fleet.Stderr(), "1 of 2 hosts failed: dead") {
		t.Errorf("the fleet ended with %v", err)
	}
	for kernel, preemption := range map[string]string{"rt": "rt", "stock": "voluntary"} {
		run, err := result.Read(filepath.Join(folder, "guest-"+kernel+".json"))
		l.Must(err)
		if run.Machine.Preemption != preemption || run.Find("wakeup", "").Count == 0 || run.Find("wakeup", "cyclictest").Count == 0 {
			t.Errorf("under %s: %+v", kernel, run)
		}
	}
	if page, err := os.ReadFile(filepath.Join(folder, "report.html")); !strings.Contains(string(page), "Connection refused") {
		t.Errorf("the report does not tell of the dead host (%v)", err)
	}

	g.logIn("")
	g.expectKernel("rt", "rt")
	// pgrep warns of any long pattern, although it matches each alternative.
	g.expect("pgrep -c 'rt-bench|stress-ng|hackbench|cyclictest' 2>/dev/null || true", "0")
	g.run("rt-bench run wakeup --duration 1s --load none --break-at 1us --out /root/outlier.json")
	g.run("grep sched_switch /root/outlier.trace.txt")
}
