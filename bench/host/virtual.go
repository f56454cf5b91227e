package host

import (
	"cmp"
	"os/exec"
	"strings"
)

// emulator is the signature of QEMU without hardware support.
const emulator = "TCGTCGTCGTCG"

var hypervisors = map[string]string{
	emulator: "qemu", "KVMKVMKVM": "kvm", "Microsoft Hv": "microsoft", "VMwareVMware": "vmware", "XenVMMXenVMM": "xen",
}

// virtualisation asks the CPU first, since only that tells an emulator from a hypervisor with QEMU's devices.
func virtualisation() (name string, emulated bool) {
	signature, asked := hypervisorSignature()
	if asked {
		return cmp.Or(hypervisors[signature], signature, "none"), signature == emulator
	}
	output, _ := exec.Command("systemd-detect-virt", "--vm").Output() // it fails when it prints "none"
	return strings.TrimSpace(string(output)), false
}
