package settings

import (
	"errors"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/seal"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

// These values end up in other programs' configuration files, so nothing else may pass.
var (
	hostLabel  = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	serverName = regexp.MustCompile(`^[\w.:-]+$`)
)

func (m *Machine) check() error {
	name := strings.TrimSuffix(strings.ToLower(m.Hostname), ".local")
	if m.Hostname != "" && (!hostLabel.MatchString(name) || name == "localhost") {
		return fmt.Errorf("machine.hostname: %q is not a name of up to 63 letters, digits and inner hyphens", m.Hostname)
	}
	m.Hostname = name
	if _, err := seal.Parse([]byte(m.SiteKey)); m.SiteKey != "" && err != nil {
		return fmt.Errorf("machine.site_key: %w", err)
	}
	if m.DataDisk != "" && !strings.HasPrefix(path.Clean(m.DataDisk), "/dev/") {
		return fmt.Errorf(`machine.data_disk: %q is not a device such as "/dev/disk/by-id/nvme-..."`, m.DataDisk)
	}
	m.IsolatedCPUs = strings.ReplaceAll(m.IsolatedCPUs, ", ", ",")
	if m.IsolatedCPUs != Auto && m.IsolatedCPUs != None {
		if cpus, err := tuning.ParseCPUs(m.IsolatedCPUs); err != nil || len(cpus) == 0 || slices.Contains(cpus, 0) {
			return fmt.Errorf(`machine.isolated_cpus: %q is not "auto", "none" or a list without CPU 0, such as "2-3,6"`, m.IsolatedCPUs)
		}
	}
	return m.checkSSH()
}

func (c Clock) check() error {
	switch {
	case !slices.Contains([]string{NTP, PTP, PTPMaster, None}, c.Sync):
		return fmt.Errorf(`clock.sync: %q is not "ntp", "ptp", "ptp-master" or "none"`, c.Sync)
	case c.UsesPTP() && c.Interface == "":
		return errors.New("clock.sync: PTP needs clock.interface or bus.interface")
	case c.Sync != NTP && len(c.Servers) > 0:
		return errors.New(`clock.servers: needs clock.sync = "ntp"`)
	}
	for _, server := range c.Servers {
		if !serverName.MatchString(server) {
			return fmt.Errorf("clock.servers: %q is not an address or a host name", server)
		}
	}
	return nil
}

// UsesPTP reports whether ptp4l has to run.
func (c Clock) UsesPTP() bool { return c.Sync == PTP || c.Sync == PTPMaster }

func checkNetworks(networks []Network) error {
	for i, n := range networks {
		subnet, host := n.Address.Masked(), n.Address.Addr()
		switch {
		case n.Interface == "" || !n.Address.IsValid():
			return fmt.Errorf("[[network]] number %d needs both an interface and an address", i+1)
		case !host.IsGlobalUnicast() && !host.IsLinkLocalUnicast(),
			subnet.Bits() < 31 && (host == subnet.Addr() || !subnet.Contains(host.Next())):
			return fmt.Errorf("network.address: %s is not an address that a host can have", n.Address)
		case n.Gateway.IsValid() && !subnet.Contains(n.Gateway):
			return fmt.Errorf("network.gateway: %s is outside %s", n.Gateway, subnet)
		case slices.ContainsFunc(n.DNS, func(server netip.Addr) bool { return !server.IsValid() || server.Zone() != "" }):
			return errors.New("network.dns: each entry must be an IP address")
		}
	}
	return nil
}

// checkInterfaces catches what can be told without the hardware.
func (s *Settings) checkInterfaces() error {
	selectors := []string{s.Recorder.Bus.Interface, s.Clock.Interface}
	for _, n := range s.Networks {
		selectors = append(selectors, n.Interface)
	}
	for _, selector := range selectors {
		host, _, _ := strings.Cut(selector, "/")
		if ip, _ := netip.ParseAddr(host); ip.Is4() || selector != Auto && strings.EqualFold(selector, Auto) {
			return fmt.Errorf(`interface: %q is not an interface's name, a MAC address or "auto"`, selector)
		}
	}
	return nil
}
