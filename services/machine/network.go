package machine

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/services/machine/settings"
)

// hardware returns the interfaces that are devices, unlike loopback or a veth.
func hardware() []net.Interface {
	all, _ := net.Interfaces()
	return slices.DeleteFunc(all, func(i net.Interface) bool {
		_, err := os.Stat("/sys/class/net/" + i.Name + "/device")
		return err != nil || len(i.HardwareAddr) == 0
	})
}

// CountNICs returns how many network interfaces have a driver.
func CountNICs() int { return len(hardware()) }

func findInterface(selector string) (string, error) { return selectInterface(selector, hardware()) }

func awaitInterface(selector string) (string, error) {
	return awaitDevice(func() (string, error) {
		_ = run("udevadm", "settle", "--timeout=30") // udev renames an interface just after it appears
		return findInterface(selector)
	})
}

// selectInterface returns the name of the interface that a name, a MAC address or "auto" means.
func selectInterface(selector string, present []net.Interface) (string, error) {
	mac, _ := net.ParseMAC(selector)
	var choices []string
	for _, i := range present {
		if i.Name == selector || slices.Equal(i.HardwareAddr, mac) || selector == settings.Auto && len(present) == 1 {
			return i.Name, nil
		}
		choices = append(choices, fmt.Sprintf("%s (%s)", i.Name, i.HardwareAddr))
	}
	if len(present) == 0 {
		return "", fmt.Errorf("interface %q: this machine has no network interface with a driver", selector)
	}
	return "", fmt.Errorf("interface %q: name one of %s", selector, strings.Join(choices, ", "))
}

// configureNetwork covers fixed addresses. The image's own file gives every other interface DHCP.
func (s *setup) configureNetwork() error {
	files, err := networkFiles(s.settings.Networks, awaitInterface)
	for name, content := range files {
		err = errors.Join(err, writeFile("/run/systemd/network/50-"+name+".network", []byte(content), 0o644))
	}
	return err
}

// networkFiles returns systemd-networkd's file for each interface that it finds.
func networkFiles(networks []settings.Network, find func(string) (string, error)) (files map[string]string, errs error) {
	files = map[string]string{}
	for _, n := range networks {
		name, err := find(n.Interface)
		if files[name] != "" {
			err = fmt.Errorf("%s has two [[network]] tables, and gets the first", name)
		}
		if errs = errors.Join(errs, err); err != nil {
			continue
		}
		// The address stays through a pulled cable, so that the services keep their sockets.
		text := fmt.Sprintf("[Match]\nName=%s\n[Network]\nMulticastDNS=yes\nConfigureWithoutCarrier=yes\nAddress=%s\n", name, n.Address)
		if n.Gateway.IsValid() {
			text += fmt.Sprintf("Gateway=%s\n", n.Gateway)
		}
		for _, server := range n.DNS {
			text += fmt.Sprintf("DNS=%s\n", server)
		}
		files[name] = text
	}
	return files, errs
}

// addresses returns an interface's IPv4 addresses, each with its subnet's length.
func addresses(i net.Interface) (found []string) {
	all, _ := i.Addrs()
	for _, address := range all {
		if subnet, ok := address.(*net.IPNet); ok && subnet.IP.To4() != nil {
			found = append(found, subnet.String())
		}
	}
	return found
}
