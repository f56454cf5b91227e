package tuning

import "testing"

func TestADevicesIRQsAreFound(t *testing.T) {
	f := newFake(t, 2, 1, "1")
	f.put(pci+"0000:00:1c.0/msi_irqs/50", "msi") // a bridge, whose IRQ is not its devices'
	f.put(pci+"0000:00:1c.0/0000:01:00.0/irq", "11")
	f.addNIC("legacy", pci+"0000:00:1c.0/0000:01:00.0")
	f.put(pci+"0000:00:1c.0/0000:01:00.1/irq", "0")
	f.addNIC("unrouted", pci+"0000:00:1c.0/0000:01:00.1")
	f.put(pci+"0000:00:14.0/msi_irqs/51", "msi")
	f.addNIC("usb", pci+"0000:00:14.0/usb2/2-1/2-1:1.0")
	f.addNIC("end1", "/sys/devices/platform/fe000000.ethernet")
	f.addNIC("dongle", "/sys/devices/platform/xhci-hcd.0/usb3/3-1/3-1:1.0")
	f.addIRQ(11, "legacy", "0")
	f.addIRQ(50, "PCIe PME", "0")
	f.addIRQ(51, "xhci_hcd", "0")
	f.addIRQ(52, "end1-rx", "0")
	f.addIRQ(53, "end10", "0")
	f.addIRQ(54, "xhci-hcd:usb3", "0")
	for _, name := range []string{"bond0", "bond0.7", "lo"} {
		f.link(netDir+name, "/sys/devices/virtual/net/"+name)
	}
	f.link(netDir+"bond0/lower_eth0", netDir+"eth0")
	f.link(netDir+"bond0/lower_usb", netDir+"usb")
	f.link(netDir+"bond0.7/lower_bond0", netDir+"bond0")
	for name, want := range map[string]string{
		"eth0": "30-31", "legacy": "11", "unrouted": "", "usb": "51", "end1": "52", "dongle": "54", "bond0.7": "30-31,51", "lo": "", "": "", "absent": "",
	} {
		if got := FormatCPUs(f.survey(Plan{Interface: name}).nicIRQs); got != want {
			t.Errorf("%q has IRQs %q, want %q", name, got, want)
		}
	}
}

func TestAFoldersDiskIsFound(t *testing.T) {
	f := newFake(t, 2, 1, "1")
	const subsystem, mapped = "/sys/devices/virtual/nvme-subsystem/nvme-subsys0", "/sys/devices/virtual/block/dm-0"
	f.addIRQ(60, "nvme0q1", "0")
	f.put(pci+"0000:00:05.0/msi_irqs/60", "msix")
	f.link(subsystem+"/nvme0", pci+"0000:00:05.0/nvme/nvme0")
	f.link(mapped+"/slaves/nvme0n1p1", subsystem+"/nvme0n1/nvme0n1p1")
	f.link(mapped+"/slaves/vda3", "/sys/dev/block/254:3")
	f.link("/sys/class/block/dm-0", mapped)
	f.link("/dev/mapper/pool", "/dev/dm-0")
	f.link("/shortcut", "/pool/deep")
	f.put("/my/file", "")
	f.put("/proc/self/mountinfo", f.text("/proc/self/mountinfo")+"\n4 1 0:33 /@ /pool rw shared:1 - btrfs /dev/mapper/pool rw")
	for dir, want := range map[string]string{"/my data/not/yet": "40", "/my": "", "/pool": "40,60", "/shortcut/x": "40,60", "/poolside": "", "": ""} {
		if got := FormatCPUs(f.survey(Plan{Dir: dir}).diskIRQs); got != want {
			t.Errorf("%q has IRQs %q, want %q", dir, got, want)
		}
	}
}

func TestNAPIThreadsAreKnownByName(t *testing.T) {
	for _, c := range []struct {
		name, nic string
		want      bool
	}{
		{"napi/eth1-8193", "eth1", true}, {"napi/eth10-8193", "eth1", false}, {"napi/lan-b-8193", "lan", false},
		{"napi/enx00e04c6", "enx00e04c680001", true},
	} {
		if got := (task{name: c.name, inKernel: true}).polls(c.nic); got != c.want {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}
