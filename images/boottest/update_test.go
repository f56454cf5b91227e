//go:build boot

package boottest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/images/vm"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

// Images reach a guest as further disks, since SSH is slow under emulation.
const firstImage, secondImage = "/dev/disk/by-id/virtio-disk1", "/dev/disk/by-id/virtio-disk2"

// vandal destroys what it finds on both data disks, and keeps the journal from starting.
const vandal = `[Service]
ExecStartPre=+/bin/sh -c 'rm -rf /data/root/* /data/machine /var/lib/sqlbus/journal/* /var/lib/sqlbus/mariadb/data/sqlbus; sync; exit 1'
`

func TestGoodUpdate(t *testing.T) {
	l := newLab(t)
	// Only its stock kernel is broken, for the fallbacks below.
	good := l.variant("good", "boot/menu.cfg", func(menu string) string {
		return strings.Replace(menu, "sqlbus.kernel=stock", "rdinit=/absent init=/absent", 1)
	})
	g := l.inUse(l.withUEFI(vm.Machine{CPUs: 1, Disks: []vm.Disk{{File: l.copyOfImage(), Controller: vm.NVMe}, good}}, signedKernels))
	if signedKernels {
		g.expect("dmesg | grep -o 'Secure boot enabled'", "Secure boot enabled")
	}

	g.restart("sqlbus update --reboot " + firstImage)
	g.await("an update is on trial")
	g.awaitMenu()
	g.expectIntact("b,b,good")

	g.restart("sqlbus boot stock; sqlbus boot stock --once --reboot")
	g.await("Kernel panic")
	g.await("Kernel panic")
	g.pick(3)
	g.expectIntact("a,b,.*")
	g.expectKernel("rt", "rt")
}

func TestBrokenUpdates(t *testing.T) {
	l := newLab(t)
	broken := l.variant("broken", "etc/systemd/system/sqlbus-journal.service.d/vandal.conf", func(string) string { return vandal })
	dead := l.variant("dead", "boot/rt.vmlinuz", func(string) string { return "not a kernel" }, "boot/menu.cfg")
	store := vm.Disk{File: l.blankDisk(2 * gibibyte), Controller: vm.Virtio}
	g := l.inUse(vm.Machine{CPUs: 1, Disks: []vm.Disk{{File: l.copyOfImage(), Controller: vm.Virtio}, broken, dead, store}},
		`data_disk = ""`, `data_disk = "/dev/disk/by-id/virtio-disk3"`)

	g.refuses("head -c 110M "+firstImage+" | sqlbus update -", "truncated")
	g.expect("sqlbus boot --format csv | tail -1 | cut -d, -f5,6", "a,a")

	g.restart("sqlbus update --reboot " + firstImage)
	g.await("an update is on trial")
	g.awaitMenu()
	g.expectIntact("a,a,.*")
	g.await("the update to broken was rolled back: its service journal keeps failing")

	g.restart("sqlbus update --reboot " + secondImage)
	g.await("That kernel cannot be loaded")
	g.expectIntact("a,a,.*")
	g.await("the update to dead was rolled back: it did not start")
}

// used is a guest that has rows, a file and a host key to lose.
type used struct {
	*guest
	fingerprint string
}

func (l *lab) inUse(m vm.Machine, replacements ...string) used {
	l.writeSettings(m.Disks[0].File, l.settings(replacements...))
	g := l.newGuest(m, "virtio-net-pci")
	g.powerOn()
	fingerprint := g.logIn("ready")
	g.fetchSiteKey()
	g.Pipe("n\n1\n2\n3\n", "sqlbus", "pub", "kept")
	g.expect("echo mine > /root/note; sqlbus status --format csv | grep ^ingest | cut -d, -f9-", "raw,ebpf")
	return used{g, fingerprint}
}

// expectIntact takes a pattern for the running slot, the next slot and the version.
func (g used) expectIntact(slots string) {
	g.T.Helper()
	if again := g.logIn("ready"); again != g.fingerprint {
		g.T.Errorf("the host key changed from %s to %s", g.fingerprint, again)
	}
	g.expect("sqlbus boot --format csv 2>/dev/null | tail -1 | cut -d, -f5-; cat /root/note", slots+"\nmine")
	g.Expect("SELECT sum(n) FROM kept", "6")
	if tables := g.run("sqlbus sql 'SHOW TABLES'"); strings.Contains(tables, "trial") {
		g.T.Errorf("the trial left a table behind:\n%s", tables)
	}
}

// variant returns an image of another version, whose root differs in one file. If paths are given, the root has no others.
func (l *lab) variant(version, file string, edit func(string) string, paths ...string) vm.Disk {
	folder := l.T.TempDir()
	root, squashed, changed := filepath.Join(folder, "root"), filepath.Join(folder, "squashfs"), l.copyOfImage()
	l.runLong("unsquashfs", append([]string{"-offset", rootOffset, "-dest", root, image}, paths...)...)
	before, _ := os.ReadFile(filepath.Join(root, file)) // it may be new
	for name, text := range map[string]string{file: edit(string(before)), "etc/sqlbus/image-version": version} {
		l.Must(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		l.Must(os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	l.runLong("mksquashfs", root, squashed, "-Xcompression-level", "1")
	l.Must(os.Truncate(changed, diskimage.Size()))
	l.Must(diskimage.ReplaceRoot(changed, squashed, version))
	// Attached with its partition table, it would be a twin of the disk that has yet to be booted.
	_, err := l.open(changed).WriteAt(make([]byte, 2*diskimage.SectorSize), 0)
	l.Must(err)
	return vm.Disk{File: changed, Controller: vm.Virtio}
}
