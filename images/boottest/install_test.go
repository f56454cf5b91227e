//go:build boot

package boottest

import (
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/images/vm"
	"github.com/sqlbusrt/sqlbusrt/netio/seal"
)

// A stick with a mistake in its settings boots a machine, and installs the image on that machine's own disk.
func TestInstallFromAStick(t *testing.T) {
	l := newLab(t)
	stick := vm.Disk{File: l.copyOfImage(), Controller: vm.USB}
	internal := vm.Disk{File: l.blankDisk(6 * gibibyte), Controller: vm.SATA}
	store := vm.Disk{File: l.blankDisk(4 * gibibyte), Controller: vm.Virtio}
	l.writeSettings(stick.File, l.settings("domain = 0", "domian = 7"))
	g := l.newGuest(l.withUEFI(vm.Machine{CPUs: 1, Disks: []vm.Disk{stick, internal, store}}, false), "e1000")
	g.powerOn()
	g.address = g.await(`Address +(169\.254[\d.]+)`)[1]
	stickKey := g.logIn("")
	g.await(`PROBLEM +settings: /config/sqlbusrt.toml: unknown key bus.domian; the nearest known key is bus.domain`)
	const (
		byID         = "/dev/disk/by-id/"
		stickDisk    = byID + "usb-QEMU_QEMU_HARDDISK_disk0-0:0"
		internalDisk = byID + "ata-QEMU_HARDDISK_disk1"
	)
	g.expect("test -d /sys/firmware/efi; lsblk -dno TRAN /dev/$(lsblk -no PKNAME $(findmnt -no SOURCE /))", "usb")
	g.refuses("sqlbus update - </dev/null", "bus.domian")

	siteKey := strings.TrimSpace(string(seal.Generate()))
	l.File("site.key", siteKey)
	g.feed("cat > settings.toml", strings.NewReader(l.settings(
		`site_key = ""`, `site_key = "`+siteKey+`"`, `data_disk = ""`, `data_disk = "/dev/disk/by-id/virtio-disk2"`,
		`"ntp"`+"\n", `"ptp-master"`+"\n", "domain = 0", "domain = 7\n[record]\ntypes = ['.']")))
	g.feed("cat > image.gz", l.open(image+".gz"))
	g.refuses("sqlbus flash image.gz --yes "+stickDisk, "mounted")
	g.refuses("sqlbus flash image.gz "+internalDisk, "--yes")
	g.run("sqlbus flash image.gz --yes --config settings.toml " + internalDisk)
	g.run("udevadm settle; mount " + internalDisk + `-part1 /mnt; mkdir /mnt/types; echo 'struct A { long x; };' | tee /mnt/types/a.idl /config/a.idl; umount /mnt`)

	// A data disk that holds something else is left alone.
	g.run("cp settings.toml /config/sqlbusrt.toml; sqlbus machine check; mkswap -q /dev/vda")
	g.refuses("sqlbus machine check", "is not blank (it holds swap)")
	g.run("dd if=/dev/zero of=/dev/vda bs=1M count=16 conv=fsync")
	g.pullPlug()

	// The stick stays in. With four CPUs, the first boot restarts once to isolate two of them.
	g.Machine = vm.Machine{CPUs: 4, Disks: []vm.Disk{internal, stick, store}, NICs: g.NICs}
	g.address, g.Rig = guestAddress, g.With("SQLBUS_DOMAIN=7")
	g.powerOn()
	g.awaitMenu()
	if g.logIn("ready") == stickKey {
		t.Error("two machines have one host key")
	}
	g.expect("lsblk -no MOUNTPOINTS "+byID+"ata-QEMU_HARDDISK_disk0 | grep -xE '/|/data'; findmnt -no SOURCE /var/lib/sqlbus", "/\n/data\n/dev/vda")
	g.expect("cat /sys/devices/system/cpu/isolated; sqlbus status --format csv | grep fifo | cut -d, -f1,6", "2-3\ningest,2\njournal,3\ninsert,3\nquery,3")
	g.expect("sqlbus machine | grep -c PROBLEM || true; find /run/sqlbus/idl -type f -perm -o=r", "0\n/run/sqlbus/idl/types/a.idl")
	g.Pipe("n\n5\n", "sqlbus", "pub", "installed")
	g.Expect("SELECT n FROM installed", "5")
	g.eventually("ptp4l to lead", func() bool {
		return strings.Contains(g.run("journalctl -b -u machine-ptp4l"), "assuming the grand master role")
	})

	// The services follow a change of address.
	g.run("sed -i s/7.10/7.11/ /run/systemd/network/*; systemd-run --quiet --on-active=1 --timer-property=AccuracySec=10ms networkctl reload")
	g.address = "192.168.7.11"
	g.await(`Address +192.168.7.11/24`)
	g.logIn("ready")
	g.eventually("an answer from the new address", func() bool {
		return g.Start("sqlbus", "query", "SELECT n FROM installed").Wait() == nil
	})
}
