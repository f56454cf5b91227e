// Package vm runs the appliance's image in QEMU.
package vm

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// Controller is how a disk is attached.
type Controller string

// The controllers, as QEMU devices.
const (
	Virtio Controller = "virtio-blk-pci"
	SATA   Controller = "ide-hd"
	NVMe   Controller = "nvme"
	USB    Controller = "usb-storage"
)

// Disk is a raw image file. Inside the guest, its serial number is part of its name under /dev/disk/by-id.
type Disk struct {
	File       string
	Controller Controller
}

// NIC is a QEMU network device and what it is plugged into.
type NIC struct {
	Model   string
	Backend string
}

// Closed is a network with a DHCP server and no way out. Unless sshPort is 0, that port of 127.0.0.1 leads
// to the guest's sshd.
func Closed(sshPort int) string {
	if sshPort == 0 {
		return "user,restrict=on"
	}
	return fmt.Sprintf("user,restrict=on,hostfwd=tcp:127.0.0.1:%d-:22", sshPort)
}

// Machine is a guest. It boots from its first disk.
type Machine struct {
	CPUs  int
	Disks []Disk
	NICs  []NIC
	// UEFICode and UEFIVariables are OVMF's files. Without them the guest has a BIOS.
	UEFICode, UEFIVariables string
	// Counted gives the guest one CPU and a clock that advances 2 ns with each instruction, so that what else this
	// machine does cannot show in its latencies. While it idles, its clock jumps to its next timer.
	Counted bool
}

// Command returns QEMU with the guest's serial port on its standard input and output.
func (m Machine) Command(more ...string) *exec.Cmd {
	args := []string{
		"-nodefaults", "-machine", "q35", "-cpu", "qemu64", "-m", "2G",
		"-vga", "std", "-display", "none", "-serial", "stdio", "-device", "virtio-rng-pci", "-device", "qemu-xhci",
	}
	if m.Counted {
		args = append(args, "-accel", "tcg", "-smp", "1", "-icount", "shift=1,sleep=off", "-rtc", "clock=vm")
	} else {
		args = append(args, "-accel", accelerator(), "-smp", strconv.Itoa(m.CPUs))
	}
	if m.UEFICode != "" {
		args = append(args,
			"-drive", "if=pflash,format=raw,readonly=on,file="+escape(m.UEFICode),
			"-drive", "if=pflash,format=raw,file="+escape(m.UEFIVariables))
	}
	for i, disk := range m.Disks {
		device := fmt.Sprintf("%s,drive=disk%d,serial=disk%[2]d", disk.Controller, i)
		if i == 0 {
			device += ",bootindex=0"
		}
		args = append(args, "-drive", fmt.Sprintf("if=none,id=disk%d,format=raw,discard=unmap,detect-zeroes=unmap,file=%s", i, escape(disk.File)), "-device", device)
	}
	for i, nic := range m.NICs {
		args = append(args, "-netdev", fmt.Sprintf("%s,id=net%d", nic.Backend, i), "-device", fmt.Sprintf("%s,netdev=net%d,romfile=", nic.Model, i))
	}
	return exec.Command("qemu-system-x86_64", append(args, more...)...)
}

func escape(path string) string { return strings.ReplaceAll(path, ",", ",,") }

// accelerator does not trust /dev/kvm alone: inside some virtual machines it opens, and the guest then hangs.
func accelerator() string {
	cpu, _ := os.ReadFile("/proc/cpuinfo")
	if device, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0); err == nil {
		defer device.Close()
		if regexp.MustCompile(`\b(vmx|svm)\b`).Match(cpu) {
			return "kvm"
		}
	}
	return "tcg"
}
