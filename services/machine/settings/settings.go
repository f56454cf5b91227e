// Package settings reads the appliance's one settings file: sqlbus.toml with three more tables.
// images/sqlbusrt.toml describes them.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

// example has every key that sqlbus.toml lacks.
const example = `
[machine]
hostname = ""
ssh_keys = []
ssh_host_key = ""
site_key = ""
data_disk = ""
isolated_cpus = ""
serial_console = true
[clock]
sync = ""
servers = []
interface = ""
[[network]]
interface = ""
address = ""
gateway = ""
dns = []
`

// The values of machine.isolated_cpus besides a list. Auto also stands for a machine's only interface.
const (
	Auto = "auto"
	None = "none"
)

// The values of clock.sync besides None.
const (
	NTP       = "ntp"
	PTP       = "ptp"
	PTPMaster = "ptp-master"
)

// Settings are a file's checked content. Whether its interfaces, disks and CPUs exist is for the machine to say.
type Settings struct {
	Recorder *configs.Config `toml:"-"`
	Machine  Machine         `toml:"machine"`
	Clock    Clock           `toml:"clock"`
	Networks []Network       `toml:"network"`
}

// Machine is who the machine is, and who gets in.
type Machine struct {
	Hostname      string   `toml:"hostname"`
	SSHKeys       []string `toml:"ssh_keys"` // as lines of authorized_keys
	SSHHostKey    string   `toml:"ssh_host_key"`
	SiteKey       string   `toml:"site_key"`
	DataDisk      string   `toml:"data_disk"`
	IsolatedCPUs  string   `toml:"isolated_cpus"`
	SerialConsole bool     `toml:"serial_console"`
}

// Clock is how the machine gets its time.
type Clock struct {
	Sync      string   `toml:"sync"`
	Servers   []string `toml:"servers"`
	Interface string   `toml:"interface"`
}

// Network is one interface's fixed address.
type Network struct {
	Interface string       `toml:"interface"`
	Address   Address      `toml:"address"`
	Gateway   netip.Addr   `toml:"gateway"`
	DNS       []netip.Addr `toml:"dns"`
}

// Address is a host's IPv4 address with the length of its subnet.
type Address struct{ netip.Prefix }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Address) UnmarshalText(text []byte) error {
	if err := a.Prefix.UnmarshalText(text); err != nil || !a.Addr().Is4() {
		return fmt.Errorf(`%q is not an IPv4 address with its subnet's length, such as "192.168.7.10/24"`, text)
	}
	return nil
}

// Read returns a file's content, and refuses one that is too large to be settings.
func Read(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, diskimage.MaxConfigSize+1))
	if len(content) > diskimage.MaxConfigSize {
		return nil, fmt.Errorf("%s: larger than 1 MiB, so not a settings file", file)
	}
	return content, err
}

// Parse checks content. The file's name is for errors, and for the relative paths in it.
func Parse(file string, content []byte) (*Settings, error) {
	s := &Settings{Machine: Machine{IsolatedCPUs: Auto, SerialConsole: true}, Clock: Clock{Sync: NTP}}
	var err error
	if s.Recorder, err = configs.ParseExtended(file, content, example, s); err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return s, nil
}

// Advice is what a person should hear before they boot a machine with these settings.
func (s *Settings) Advice() (lines []string) {
	if len(s.Machine.SSHKeys) == 0 {
		lines = append(lines, `machine.ssh_keys is empty, so nobody will be able to log in. A line that starts with "#" does not count.`)
	}
	if files := s.Recorder.Record.Types; len(files) > 0 {
		lines = append(lines, fmt.Sprintf("What record.types names has to be copied to the disk's %s volume: %s", diskimage.ConfigLabel, strings.Join(files, ", ")))
	}
	return lines
}

func (s *Settings) check() error {
	if s.Recorder.Dir != "" || s.Recorder.KeyFile != "" {
		return errors.New("dir and key_file are fixed on the appliance; set machine.data_disk or machine.site_key")
	}
	s.Clock.Interface = cmp.Or(s.Clock.Interface, s.Recorder.Bus.Interface)
	return cmp.Or(s.Machine.check(), s.Clock.check(), checkNetworks(s.Networks), s.checkInterfaces())
}
