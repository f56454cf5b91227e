//go:build boot

package boottest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/images/vm"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

// vandal wipes the data partition as soon as it is mounted, and keeps the journal from starting.
const vandal = `[Service]
ExecStartPre=+/bin/sh -c 'rm -rf /data/root/* /data/machine /var/lib/sqlbus/journal/* /var/lib/sqlbus/mariadb/data/sqlbus; sync; exit 1'
`

func TestUpdates(t *testing.T) {
	l := newLab(t)
	disk := l.copyOfImage()
	l.writeSettings(disk, l.settings())
	// The good update's stock kernel will not find its root, for a one-time entry that fails.
	good := l.variant("good", "boot/stock.initrd", "")
	broken := l.variant("broken", "etc/systemd/system/sqlbus-journal.service.d/vandal.conf", vandal)
	dead := l.variant("dead", "boot/rt.vmlinuz", "not a kernel")

	g := l.newGuest(l.withUEFI(vm.Machine{CPUs: 1, Disks: []vm.Disk{{File: disk, Controller: vm.NVMe}}}, signedKernels), "virtio-net-pci")
	g.powerOn()
	fingerprint := g.logIn("ready")
	g.fetchSiteKey()
	g.Pipe("n\n1\n2\n3\n", "sqlbus", "pub", "kept")
	g.expect("sqlbus status --format csv | grep ^ingest | cut -d, -f9-", "raw,ebpf")
	if signedKernels {
		g.expect("dmesg | grep -o 'Secure boot enabled'", "Secure boot enabled")
	}
	g.run("echo mine > /root/note")
	intact := func(slotAndVersion string) {
		t.Helper()
		if again := g.logIn("ready"); again != fingerprint {
			t.Errorf("the host key changed from %s to %s", fingerprint, again)
		}
		g.expect("sqlbus boot --format csv 2>/dev/null | tail -1 | cut -d, -f5-", slotAndVersion)
		g.expect("cat /root/note", "mine")
		g.Expect("SELECT sum(n) FROM kept", "6")
		g.expect("sqlbus topics --format csv | grep -c trial || true", "0")
	}

	truncated, err := g.try("head -c 50M | sqlbus update -", l.open(good))
	if err == nil || !strings.Contains(truncated, "truncated") {
		t.Errorf("a truncated image gave %v: %s", err, truncated)
	}
	g.expect("sqlbus boot --format csv | tail -1 | cut -d, -f5,6", "a,a")

	g.update(good)
	g.await("an update is on trial")
	g.awaitMenu()
	intact("b,b,good")

	g.update(broken)
	g.await("an update is on trial")
	g.awaitMenu()
	intact("b,b,good")
	g.await("the update to broken was rolled back: its service journal keeps failing")

	// Two failures follow each other: the update's kernel cannot be loaded, and then the one-time kernel panics.
	g.run("sqlbus boot stock --once")
	g.update(dead)
	g.await("That kernel cannot be loaded")
	g.await("Kernel panic")
	intact("b,b,good")
	g.await("the update to dead was rolled back: it did not start")
	g.expectKernel("rt", "rt")
}

func (g *guest) update(image string) {
	g.T.Helper()
	g.feed("sqlbus update -", g.open(image))
	g.restart("sqlbus boot --reboot")
}

func (l *lab) open(path string) *os.File {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	l.Must(err)
	l.T.Cleanup(func() { _ = file.Close() })
	return file
}

// writeSettings stands for an editor on a laptop, which checks nothing.
func (l *lab) writeSettings(disk, text string) {
	l.Must(diskimage.WriteConfig(l.open(disk), []byte(text)))
}

// variant returns an image of another version, whose root differs in one file.
func (l *lab) variant(version, file, content string) string {
	folder := l.T.TempDir()
	root, squashed, changed := filepath.Join(folder, "root"), filepath.Join(folder, "squashfs"), l.copyOfImage()
	l.Run("unsquashfs", "-quiet", "-offset", fmt.Sprint(diskimage.Layout(diskimage.SlotA).Offset), "-dest", root, image)
	for name, text := range map[string]string{file: content, "etc/sqlbus/image-version": version} {
		l.Must(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		l.Must(os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	l.Run("mksquashfs", root, squashed, "-quiet", "-Xcompression-level", "1")
	l.Must(os.Truncate(changed, diskimage.Size()))
	l.Must(diskimage.ReplaceRoot(changed, squashed, version))
	return changed
}
