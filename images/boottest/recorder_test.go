//go:build boot

package boottest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/images/vm"
)

// One machine's life under a BIOS. Each step builds on those before it.
func TestRecordingAndKernels(t *testing.T) {
	l := newLab(t)
	disk := l.blankDisk(8 * gibibyte)
	asNotepadSavesIt := "\ufeff" + strings.ReplaceAll(l.settings(`hostname = ""`, `hostname = "Tunnel-1"`), "\n", "\r\n")
	l.Run("sqlbus", "flash", image+".gz", disk, "--yes", "--config", l.File("settings.toml", asNotepadSavesIt))
	g := l.newGuest(vm.Machine{CPUs: 2, Disks: []vm.Disk{{File: disk, Controller: vm.Virtio}}}, "virtio-net-pci")
	g.powerOn()
	g.awaitMenu()
	fingerprint := g.logIn("ready")
	g.expectKernel("rt", "rt")
	g.expect("hostname; test ! -d /sys/firmware/efi; systemctl --failed --no-legend", "tunnel-1")
	g.refuses("touch /etc/x", "Read-only")
	g.expect("df --output=size -BG /data | tail -1", "6G")
	g.expectRealTime()

	g.fetchSiteKey()
	g.Pipe("probe,celsius\n1,20.5\n2,21.5\n3,24\n", "sqlbus", "pub", "temperature")
	g.Expect("SELECT count(*), avg(celsius), min(_rx_ns) > 0 FROM temperature", "3,22,1")
	g.expect("sqlbus status --format csv | grep ^ingest | cut -d, -f9-", "raw,ebpf")

	flushed := g.writeUntilPlugIsPulled()
	g.powerOn()
	g.awaitMenu()
	if again := g.logIn("ready"); again != fingerprint {
		t.Errorf("the host key changed from %s to %s", fingerprint, again)
	}
	want := fmt.Sprint(flushed, ",", flushed)
	g.eventually(want+" rows", func() bool {
		return g.Query(fmt.Sprint("SELECT count(*), count(DISTINCT n) FROM counter WHERE n < ", flushed)) == want
	})

	g.restart("sqlbus boot stock --once --reboot")
	g.logIn("ready")
	g.expectKernel("stock", "rt")
	g.expect("journalctl --boot=-1 --dmesg --output=cat | grep -o 'sqlbus.kernel=[a-z]*' | sort -u", "sqlbus.kernel=rt")
	g.expectRealTime()
	probationOver := func() bool { return g.run("systemctl show -P SubState machine-probation") == "dead" }
	g.eventually("the end of probation", probationOver)
	g.expect("grep -E '^(kernel|once)=.' /boot/efi/EFI/debian/grubenv || true", "(kernel=rt)?") // TestFleet boots back

	// This last boot finds the disk full, and an IDL file that is none.
	g.run(`echo 'struct {{' > /config/a.idl; printf '\n[record]\ntypes = ["a.idl"]\n' >> /config/sqlbusrt.toml`)
	g.refuses("sqlbus machine check", "/config/a.idl:1:8")
	g.restart(`for size in 1G 64M 1M 4K; do while fallocate -l $size $(mktemp -p /data) 2>/dev/null; do :; done; done; sqlbus boot full --reboot`)
	g.logIn("ready")
	g.await(`PROBLEM +recorder: record.types: .*\s+PROBLEM +the disk is full`)
	g.run("sqlbus sql 'DROP TABLE counter'")
	g.eventually("the end of probation", probationOver)
	g.expect("grep ^kernel= /boot/efi/EFI/debian/grubenv", "kernel=full")
	g.expectKernel("full", "full")
	g.Expect("SELECT count(*) FROM temperature", "3")
}

func (g *guest) fetchSiteKey() {
	g.Must(os.WriteFile(filepath.Join(g.Dir, "site.key"), []byte(g.run("sqlbus key export")), 0o600))
}

// expectRealTime reads /proc of a guest with two CPUs. It wants the same under every kernel.
func (g *guest) expectRealTime() {
	g.T.Helper()
	const (
		// One line for each distinct policy, priority and CPU set among a process's threads.
		threads = `for t in /proc/$pid/task/*; do echo $(cut -d' ' -f41,40 $t/stat) $(awk '/^Cpus_allowed_list/ {print $2}' $t/status); done | sort -u`
		process = `ps -o user:32= $pid; awk '/^VmLck/ {print ($2 > 1024 ? "locked" : "unlocked")} /^CapEff/ {print $2}' /proc/$pid/status`
		none    = "0000000000000000"
		rawPort = "0000008000003000" // CAP_BPF, CAP_NET_RAW and CAP_NET_ADMIN
	)
	for name, priority := range map[string]int{"ingest": 80, "journal": 70, "query": 60, "insert": 40, "discover": 0, "query-worker": 0, "database": 0} {
		scheduling, memory, capabilities := fmt.Sprint(priority, " 1 1"), "locked", none
		if priority == 0 {
			scheduling, memory = "0 0 0", "unlocked"
		}
		if name == "ingest" {
			capabilities = rawPort
		}
		g.expect("pid=$(systemctl show -P MainPID sqlbus-"+name+"); "+threads+"; "+process+"; systemctl show -P WatchdogUSec sqlbus-"+name,
			strings.Join([]string{scheduling, "sqlbus-" + name, memory, capabilities, "30s"}, "\n"))
	}
	g.expect("cat /sys/devices/system/cpu/isolated", "1")
	g.expect(`ps -eo rtprio=,comm= | awk '$2 ~ /^napi\// {print $1}' | sort -u`, "85")
	g.expect("sqlbus doctor >&2", ".*")
}

// writeUntilPlugIsPulled kills the guest in mid-stream, straight after a Flush, and returns how many samples that covered.
func (g *guest) writeUntilPlugIsPulled() (flushed int64) {
	type count struct{ N int64 }
	var bus *sqlbusrt.Bus
	g.Must(g.Host.Do(func() (err error) {
		bus, err = sqlbusrt.Connect(g.T.Context(), sqlbusrt.Dir(g.Dir), sqlbusrt.Interface(tap))
		return err
	}))
	// The writer goes before the guest is back, or it would offer its samples again.
	defer bus.Close()
	w, err := sqlbusrt.NewWriter[count](bus, "counter")
	g.Must(err)
	for range 20 {
		for range 1000 {
			g.Must(w.Write(count{flushed}))
			flushed++
		}
		g.Must(w.Flush(g.T.Context()))
	}
	g.pullPlug()
	return flushed
}
