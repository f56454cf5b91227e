// Package boot chooses what the appliance boots next: which kernel, and which of the two root slots.
//
// The choice is in GRUB's environment block, because PREEMPT_RT turns EFI variables off.
package boot

import (
	"errors"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

const (
	espFolder = "/boot/efi"
	envFile   = espFolder + "/EFI/debian/grubenv" // where Debian's signed GRUB looks
)

// Kernels are the boot menu's entries. The first is the default.
var Kernels = []string{"rt", "stock", "full"}

// Slot names a root partition.
type Slot string

// The slots.
const (
	SlotA Slot = "a"
	SlotB Slot = "b"
)

// Other returns the slot that is not s.
func (s Slot) Other() Slot {
	if s == SlotA {
		return SlotB
	}
	return SlotA
}

// Partition returns the slot's number on the boot disk.
func (s Slot) Partition() int {
	if s == SlotA {
		return diskimage.SlotA
	}
	return diskimage.SlotB
}

// Current is how this boot came about.
type Current struct {
	Slot    Slot
	Kernel  string
	Release string // as `uname -r` prints it

	// Probation means that a restart leads back to what ran before. The others say why.
	Probation bool
	Once      bool // the kernel is for this boot only
	Candidate bool // the kernel becomes the default if the machine is reachable
	Trial     bool // the slot has yet to prove healthy
}

// Running describes this boot. It fails anywhere but on the appliance.
func Running() (Current, error) {
	line, err := os.ReadFile("/proc/cmdline")
	var names unix.Utsname
	if err := errors.Join(err, unix.Uname(&names)); err != nil {
		return Current{}, err
	}
	c := Current{Release: unix.ByteSliceToString(names.Release[:])}
	var candidate string
	for word := range strings.FieldsSeq(string(line)) {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "sqlbus.slot":
			c.Slot = Slot(value)
		case "sqlbus.kernel":
			c.Kernel = value
		case "sqlbus.once":
			c.Once = true
		case "sqlbus.trial":
			c.Trial = true
		case "sqlbus.candidate":
			candidate = value
		}
	}
	// Somebody at the menu may have picked another entry.
	c.Probation, c.Candidate = c.Once || c.Trial || candidate != "", candidate == c.Kernel
	switch {
	case c.Slot == "":
		return c, errors.New("this command is for a machine that was booted from the SQLbusRT image, and this one was not")
	case os.Geteuid() != 0:
		return c, errors.New("this command needs root")
	}
	return c, nil
}

// Reboot starts an orderly restart, in which the recorder stores what it holds.
func Reboot() error {
	// The delay lets the SSH session that asked for it end with the command's own status.
	cmd := exec.Command("systemd-run", "--quiet", "--on-active=1", "--timer-property=AccuracySec=10ms", "systemctl", "reboot")
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
