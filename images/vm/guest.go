package vm

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/remote"
)

const (
	diskSize = 16 << 30 // sparse

	// Alias is a guest's name in its SSH configuration.
	Alias = "vm"
)

// Guest is a folder with an appliance's disk, and what it takes to log in there.
type Guest string

func (g Guest) file(name string) string { return filepath.Join(string(g), name) }

// Disk exists once Flash has succeeded.
func (g Guest) Disk() string { return g.file("disk.img") }

// SSHConfig is the file for `ssh -F` that Connect writes.
func (g Guest) SSHConfig() string { return g.file("ssh_config") }

// Flash has the program sqlbus write the disk, with settings that hold a new pair of keys for the user, and one for
// the guest.
func (g Guest) Flash(image, sqlbus string) error {
	if err := os.MkdirAll(string(g), 0o700); err != nil {
		return err
	}
	user, userErr := keygen(g.file("user_key"), ".pub")
	host, hostErr := keygen(g.file("host_key"), "")
	text := fmt.Sprintf("[machine]\nssh_keys = [%q]\nssh_host_key = %q\n\n[bus]\ninterface = \"auto\"\n", user, host)
	settings, draft := g.file("sqlbusrt.toml"), g.Disk()+".draft"
	err := errors.Join(userErr, hostErr, os.WriteFile(settings, []byte(text), 0o600), os.WriteFile(draft, nil, 0o600), os.Truncate(draft, diskSize))
	if err != nil {
		return err
	}
	if err := command(sqlbus, "flash", image, draft, "--config", settings, "--yes"); err != nil {
		return err
	}
	return os.Rename(draft, g.Disk())
}

// Connect returns a machine for the disk whose sshd is at that port of 127.0.0.1, and tells ssh so.
func (g Guest) Connect(port int) (Machine, error) {
	folder, absErr := filepath.Abs(string(g))
	host, err := os.ReadFile(g.file("host_key.pub"))
	if err := errors.Join(absErr, err); err != nil {
		return Machine{}, err
	}
	known := filepath.Join(folder, "known_hosts")
	config := fmt.Sprintf("Host %s\nHostName 127.0.0.1\nPort %d\nUser root\nHostKeyAlias %[1]s\nIdentitiesOnly yes\nIdentityFile %[3]s\nUserKnownHostsFile %s\n",
		Alias, port, remote.QuotePath(filepath.Join(folder, "user_key")), remote.QuotePath(known))
	m := Machine{CPUs: 1, Disks: []Disk{{File: g.Disk(), Controller: Virtio}}, NICs: []NIC{{Model: "virtio-net-pci", Backend: Closed(port)}}}
	return m, errors.Join(os.WriteFile(known, append([]byte(Alias+" "), host...), 0o600), os.WriteFile(g.SSHConfig(), []byte(config), 0o600))
}

// keygen makes a pair of keys unless it exists, and returns the half with the suffix.
func keygen(file, suffix string) (string, error) {
	if _, err := os.Stat(file); err != nil {
		if err := command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "vm", "-f", file); err != nil {
			return "", err
		}
	}
	key, err := os.ReadFile(file + suffix)
	return strings.TrimSpace(string(key)), err
}

func command(name string, args ...string) error {
	cmd := exec.Command(name, args...)
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, said)
	}
	return nil
}
