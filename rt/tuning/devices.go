package tuning

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

const netDir = "/sys/class/net/"

// activeIRQs leaves out those without a handler. They get the default affinity when they gain one.
func (m Machine) activeIRQs() []int {
	return slices.DeleteFunc(m.numbered("/proc/irq", ""), func(irq int) bool {
		handlers, err := m.handlers(irq)
		return err == nil && handlers == ""
	})
}

func (m Machine) handlers(irq int) (string, error) {
	return m.read(fmt.Sprintf("/sys/kernel/irq/%d/actions", irq))
}

// nics returns the interface itself or, for a VLAN, bond or bridge, those at the bottom of it.
func (m Machine) nics(name string) (nics []string) {
	if name == "" || !m.exists(netDir+name) {
		return nil
	}
	for _, lower := range m.list(netDir+name, "lower_") {
		nics = append(nics, m.nics(strings.TrimPrefix(lower, "lower_"))...)
	}
	if len(nics) == 0 {
		return []string{name}
	}
	return slices.Compact(slices.Sorted(slices.Values(nics)))
}

// deviceIRQs climbs from a device in /sys to the one that interrupts for it: a virtio device's PCI function,
// a USB device's host controller, a partition's disk controller.
func (m Machine) deviceIRQs(device string) (irqs []int) {
	var names []string
	for dir := m.resolve(device); strings.HasPrefix(dir, "/sys/devices/"); dir = path.Dir(dir) {
		if irqs = m.numbered(dir+"/msi_irqs", ""); len(irqs) > 0 {
			return irqs
		}
		if line, err := strconv.Atoi(m.text(dir + "/irq")); err == nil {
			return without([]int{line}, []int{0})
		}
		if members := m.members(dir); len(members) > 0 {
			for _, member := range members {
				irqs = union(irqs, m.deviceIRQs(member))
			}
			return irqs
		}
		names = append(names, path.Base(dir))
	}
	return m.irqsNamed(names)
}

// members returns the devices under a RAID or mapped device, and the controllers of a multipath NVMe drive.
func (m Machine) members(dir string) (members []string) {
	for _, name := range m.list(dir+"/slaves", "") {
		members = append(members, dir+"/slaves/"+name)
	}
	if strings.HasPrefix(path.Base(dir), "nvme-subsys") {
		for _, n := range m.numbered(dir, "nvme") {
			members = append(members, fmt.Sprintf("%s/nvme%d", dir, n))
		}
	}
	return members
}

// irqsNamed is for devices that are not on PCI, whose handlers have names like "eth0", "eth0-rx" or "xhci-hcd:usb1".
func (m Machine) irqsNamed(devices []string) []int {
	return slices.DeleteFunc(m.activeIRQs(), func(irq int) bool {
		handlers, _ := m.handlers(irq)
		words := strings.FieldsFunc(handlers, func(r rune) bool { return r == ',' || r == ':' })
		return !slices.ContainsFunc(words, func(word string) bool {
			return slices.ContainsFunc(devices, func(device string) bool { return strings.HasPrefix(word+"-", device+"-") })
		})
	})
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// disk returns the block device in /sys that holds a folder, or will once the folder is made.
func (m Machine) disk(dir string) (device string) {
	for path.IsAbs(dir) && m.resolve(dir) == "" {
		dir = path.Dir(dir)
	}
	if !path.IsAbs(dir) {
		return ""
	}
	dir, longest := m.resolve(dir)+"/", 0
	for line := range strings.Lines(m.text("/proc/self/mountinfo")) {
		head, tail, _ := strings.Cut(line, " - ")
		mount, source := strings.Fields(head), strings.Fields(tail)
		if len(mount) < 5 || len(source) < 2 {
			continue
		}
		point := strings.TrimSuffix(mountEscapes.Replace(mount[4]), "/") + "/"
		if !strings.HasPrefix(dir, point) || len(point) < longest {
			continue
		}
		longest, device = len(point), "/sys/dev/block/"+mount[2]
		if !m.exists(device) && strings.HasPrefix(source[1], "/dev/") { // Btrfs makes up its device numbers.
			device = "/sys/class/block/" + path.Base(m.resolve(source[1]))
		}
	}
	return device
}
