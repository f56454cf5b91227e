package tuning

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// knob names one value in the kernel. It is plain data, so that Undo finds it again without the plan.
type knob struct {
	Kind   kind   `json:"kind"`
	Name   string `json:"name,omitempty"` // a file or a network interface
	Thread thread `json:"thread,omitzero"`
}

type kind string

const (
	plainFile    kind = "file"
	maskFile     kind = "mask"    // its value is a list of CPUs
	disableFile  kind = "disable" // its value is "off" for 1 and "on" for 0
	irqFile      kind = "irq"
	threadPolicy kind = "policy"
	threadCPUs   kind = "cpus"
	coalescing   kind = "coalescing"
	eee          kind = "eee"
)

// access says how a kind of knob is read and set, and which errors mean that the kernel or the hardware
// does not offer the value.
type access struct {
	get      func(Machine, knob) (string, error)
	set      func(Machine, knob, string) error
	refusals []error
}

var errNotKept = errors.New("the value was not kept")

// Drivers differ in how they turn a value down, and some round it in silence.
var driverRefusals = []error{unix.EOPNOTSUPP, unix.EINVAL, unix.ERANGE, errNotKept}

var accesses = map[kind]access{
	plainFile:    {getFile, setFile, []error{unix.EOPNOTSUPP}},
	maskFile:     {getMask, setMask, nil},
	disableFile:  {getDisable, setDisable, nil},
	irqFile:      {getFile, setFile, []error{unix.EIO, unix.EPERM, unix.EINVAL}},
	threadPolicy: {getPolicy, setPolicy, nil},
	threadCPUs:   {getThreadCPUs, setThreadCPUs, nil},
	coalescing:   {getCoalescing, setCoalescing, driverRefusals},
	eee:          {getEEE, setEEE, driverRefusals},
}

func file(name string) knob { return knob{Kind: plainFile, Name: name} }

func (m Machine) get(k knob) (string, error) { return accesses[k.Kind].get(m, k) }

// set changes a knob and reads it back.
func (m Machine) set(k knob, value string) error {
	if err := accesses[k.Kind].set(m, k, value); err != nil {
		return err
	}
	now, err := m.get(k)
	if err == nil && now != value {
		return fmt.Errorf("%w: it reads back as %s", errNotKept, now)
	}
	return err
}

func (k knob) refuses(err error) bool {
	return slices.ContainsFunc(accesses[k.Kind].refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// gone reports whether the knob's thread, device or file is no more.
func gone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) || errors.Is(err, unix.ENODEV)
}

// getFile returns the choice in force from a file such as "always [madvise] never".
func getFile(m Machine, k knob) (string, error) {
	text, err := m.read(k.Name)
	if _, choice, isMenu := strings.Cut(text, "["); isMenu {
		text, _, _ = strings.Cut(choice, "]")
	}
	return text, err
}

func setFile(m Machine, k knob, value string) error { return m.calls.write(m.path(k.Name), value) }

func getDisable(m Machine, k knob) (string, error) {
	text, err := m.read(k.Name)
	if text == "0" {
		return "on", err
	}
	return "off", err
}

func setDisable(m Machine, k knob, value string) error {
	if value == "on" {
		return setFile(m, k, "0")
	}
	return setFile(m, k, "1")
}

func getMask(m Machine, k knob) (string, error) {
	text, err := m.read(k.Name)
	if err != nil {
		return "", err
	}
	cpus, err := parseMask(text)
	return FormatCPUs(cpus), err
}

func setMask(m Machine, k knob, list string) error {
	cpus, err := ParseCPUs(list)
	if err != nil {
		return err
	}
	return setFile(m, k, formatMask(cpus))
}
