// Command vm boots the appliance's image in QEMU, with a disk and SSH keys that last between runs.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/sqlbusrt/sqlbusrt/images/vm"
)

const diskSize = 16 << 30 // sparse

func main() {
	image := flag.String("image", "dist/sqlbusrt.img", "the image `file`")
	folder := flag.String("folder", ".cache/vm", "the `folder` for the guest's disk and keys")
	sqlbus := flag.String("sqlbus", "bin/sqlbus", "the `program` that flashes the disk")
	port := flag.Int("port", 2222, "the `port` of 127.0.0.1 that leads to the guest's sshd")
	flag.Parse()
	if err := run(*image, *folder, *sqlbus, *port); err != nil {
		fmt.Fprintln(os.Stderr, "vm:", err)
		os.Exit(1)
	}
}

func run(image, folder, sqlbus string, port int) error {
	disk := filepath.Join(folder, "disk.img")
	if _, err := os.Stat(disk); errors.Is(err, fs.ErrNotExist) {
		if err := create(image, disk, sqlbus); err != nil {
			return err
		}
	} else {
		fmt.Fprintf(os.Stderr, "The guest keeps its disk from before. Remove %s to start from the image again.\n", folder)
	}
	if err := writeSSHConfig(folder, port); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "From another terminal, log in with: ssh -F %s/ssh_config vm\n"+
		"There, `poweroff` ends the guest. Ctrl-C here pulls its plug.\n", folder)
	qemu := vm.Machine{
		CPUs:  min(runtime.NumCPU(), 2),
		Disks: []vm.Disk{{File: disk, Controller: vm.Virtio}},
		NICs:  []vm.NIC{{Model: "virtio-net-pci", Backend: vm.Closed(port)}},
	}.Command()
	return errors.Join(qemu.Err, syscall.Exec(qemu.Path, qemu.Args, os.Environ()))
}

// create flashes a disk with settings that hold a new pair of keys for the user, and one for the guest.
func create(image, disk, sqlbus string) error {
	folder := filepath.Dir(disk)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	user, userErr := keygen(filepath.Join(folder, "user_key"), ".pub")
	host, hostErr := keygen(filepath.Join(folder, "host_key"), "")
	text := fmt.Sprintf("[machine]\nssh_keys = [%q]\nssh_host_key = %q\n\n[bus]\ninterface = \"auto\"\n", user, host)
	settings, draft := filepath.Join(folder, "sqlbusrt.toml"), disk+".draft"
	err := errors.Join(userErr, hostErr, os.WriteFile(settings, []byte(text), 0o600), os.WriteFile(draft, nil, 0o600), os.Truncate(draft, diskSize))
	if err != nil {
		return err
	}
	if err := command(sqlbus, "flash", image, draft, "--config", settings, "--yes"); err != nil {
		return err
	}
	return os.Rename(draft, disk)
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

func writeSSHConfig(folder string, port int) error {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	host, err := os.ReadFile(filepath.Join(folder, "host_key.pub"))
	if err != nil {
		return err
	}
	known := filepath.Join(folder, "known_hosts")
	config := fmt.Sprintf("Host vm\nHostName 127.0.0.1\nPort %d\nUser root\nHostKeyAlias vm\nIdentitiesOnly yes\nIdentityFile \"%s\"\nUserKnownHostsFile \"%s\"\n",
		port, filepath.Join(folder, "user_key"), known)
	return errors.Join(os.WriteFile(known, append([]byte("vm "), host...), 0o600), os.WriteFile(filepath.Join(folder, "ssh_config"), []byte(config), 0o600))
}

func command(name string, args ...string) error {
	cmd := exec.Command(name, args...)
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, said)
	}
	return nil
}
