package machine

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
	"github.com/sqlbusrt/sqlbusrt/services/render"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// Screen is what the machine shows on its monitor and serial port.
type Screen struct {
	version string
	running boot.Current
	report  Report
	config  *configs.Config // nil if there is none
}

// NewScreen reads what stays the same throughout a boot.
func NewScreen() (*Screen, error) {
	running, err := boot.Running()
	if err != nil {
		return nil, err
	}
	s := &Screen{version: Version(), running: running}
	if s.report, err = ReadReport(); err != nil {
		s.report.Problems = []string{"the machine's setup did not finish"}
	}
	if env, err := boot.ReadEnv(); err == nil {
		if failure := boot.Failure(running, env); failure != "" {
			s.report.Problems = append(s.report.Problems, failure)
		}
	}
	s.config, _ = configs.Load(configs.Overrides{Config: recorderFile}) // the report says why there is none
	return s, nil
}

// Version is that of the running image.
func Version() string {
	text, _ := os.ReadFile("/etc/sqlbus/image-version")
	return strings.TrimSpace(string(text))
}

// String describes the machine as it is now.
func (s *Screen) String() string {
	var text strings.Builder
	row := func(label, format string, values ...any) {
		for line := range strings.SplitSeq(fmt.Sprintf(format, values...), "\n") {
			fmt.Fprintf(&text, "%-10s%s\n", label, render.Printable(line))
			label = ""
		}
	}
	name, _ := os.Hostname()
	row("SQLbusRT", "%s, slot %s", s.version, s.running.Slot)
	row("Name", "%s.local", name)
	row("Address", "%s", describeInterfaces(hardware()))
	row("Kernel", "%s (%s)", s.running.Kernel, s.running.Release)
	row("Host key", "%s", s.report.Fingerprint)
	row("Recorder", "%s", s.describeRecorder())
	switch {
	case s.running.Trial:
		row("Log in", "not yet: an update is on trial, and the machine will restart by itself")
	case s.report.SSHKeys == 0:
		row("Log in", "Nobody can yet. Put this disk in a laptop, add your SSH public key to\n"+
			"ssh_keys in %s on the drive SQLBUS, and boot again.", diskimage.ConfigFile)
	default:
		row("Log in", "ssh root@%s.local", name)
	}
	problems := s.report.Problems
	if s.report.Recording && nearlyFull(stateFolder) {
		problems = append(slices.Clip(problems), "the disk is full or nearly so, and then samples are lost.\nMake room with `sqlbus sql 'DROP TABLE name'`")
	}
	for _, problem := range problems {
		text.WriteString("\n")
		row("PROBLEM", "%s", problem)
	}
	return text.String()
}

func nearlyFull(folder string) bool {
	var disk unix.Statfs_t
	return unix.Statfs(folder, &disk) == nil && disk.Bavail*uint64(disk.Bsize) < 128<<20
}

func describeInterfaces(interfaces []net.Interface) string {
	if len(interfaces) == 0 {
		return "none: no network interface has a driver"
	}
	var lines []string
	for _, i := range interfaces {
		words := addresses(i)
		if i.Flags&net.FlagRunning == 0 {
			words = append(words, "no link")
		} else if len(words) == 0 {
			words = []string{"waiting for DHCP"}
		}
		lines = append(lines, fmt.Sprintf("%s on %s (%s)", strings.Join(words, ", "), i.Name, i.HardwareAddr))
	}
	return strings.Join(lines, "\n")
}

func (s *Screen) describeRecorder() string {
	if !s.report.Recording || s.config == nil || len(service.Names(s.config)) == 0 {
		return "off"
	}
	for _, name := range service.Names(s.config) {
		if info, err := service.Describe(state.Dir(s.config.Dir), name); err != nil || info.PID == 0 {
			return "not ready yet; `sqlbus status` has the details"
		}
	}
	if bus := s.config.Bus; bus.Interface != "" {
		return fmt.Sprintf("ready; the bus is on %s, domain %d", bus.Interface, bus.Domain)
	}
	return "ready, on loopback only: [bus] names no interface"
}
