package boot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	envHeader = "# GRUB Environment Block\n"
	envSize   = 1024
)

// Env is what the machine and its boot loader tell each other; images/grub has the other side.
// It fits the block's first sector, so a power cut leaves the old values or the new.
type Env struct {
	Slot      Slot   // the slot to boot
	Trial     Slot   // a slot to try instead; GRUB clears it first
	Previous  Slot   // the other slot, while it holds a system that was once accepted
	Kernel    string // the kernel to boot
	Once      string // a kernel to try instead; GRUB clears it first
	Candidate string // like Once, for a kernel that is to become the default
	Isolated  string // a list of CPUs, or "none"
	MachineID string // empty until the first boot
	Serial    string // "off" leaves the serial port alone

	// These two are for the judge of a boot on probation.
	nics   string
	Waived string // "recorder" if the trial need not show a working one
}

type variable struct {
	name  string
	value *string
}

func (e *Env) variables() []variable {
	return []variable{
		{"slot", (*string)(&e.Slot)}, {"trial", (*string)(&e.Trial)}, {"previous", (*string)(&e.Previous)},
		{"kernel", &e.Kernel}, {"once", &e.Once}, {"candidate", &e.Candidate},
		{"isolated", &e.Isolated}, {"machine_id", &e.MachineID}, {"serial", &e.Serial}, {"nics", &e.nics}, {"waived", &e.Waived},
	}
}

// NICs is how many network interfaces the machine had when a kernel or an update was last chosen.
func (e *Env) NICs() int {
	count, _ := strconv.Atoi(e.nics)
	return count
}

func (e *Env) expectNICs(count int) { e.nics = strconv.Itoa(count) }

func (e *Env) encode() ([]byte, error) {
	block := []byte(envHeader)
	for _, v := range e.variables() {
		block = fmt.Appendf(block, "%s=%s\n", v.name, *v.value)
	}
	if len(block) > envSize/2 {
		return nil, errors.New("the boot loader has no room for so long a list of isolated CPUs")
	}
	return append(block, bytes.Repeat([]byte{'#'}, envSize-len(block))...), nil
}

// decodeEnv has the same defaults as grub.cfg, so that both read a damaged block alike.
func decodeEnv(block []byte) Env {
	e := Env{Slot: SlotA, Kernel: Kernels[0]}
	for line := range strings.Lines(string(block)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		for _, v := range e.variables() {
			if v.name == name && value != "" {
				*v.value = value
			}
		}
	}
	return e
}

// ReadEnv returns the boot loader's variables.
func ReadEnv() (Env, error) {
	block, err := os.ReadFile(envFile)
	return decodeEnv(block), err
}

// ChangeEnv makes a change to the boot loader's variables durable.
func ChangeEnv(change func(*Env)) error { return changeEnv(envFile, change) }

// changeEnv writes in place, as GRUB does, so that the FAT's own tables are never at risk.
func changeEnv(path string, change func(*Env)) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	before, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	e := decodeEnv(before)
	change(&e)
	after, err := e.encode()
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	if _, err := file.WriteAt(after, 0); err != nil {
		return err
	}
	return file.Sync()
}
