package fleet

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/remote"
	"github.com/sqlbusrt/sqlbusrt/configs"
)

var (
	destination = regexp.MustCompile(`^(ssh://)?(?:\S+@)?([^\s@/-][^\s@/]*)$`)
	hostAndPort = regexp.MustCompile(`^([^:]+|\[.*\]):\d+$`)
	// A name becomes part of a file's.
	validName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]{0,62}$`)
)

// Host is one appliance of a hosts file.
type Host struct {
	Name        string   `toml:"name"`
	Destination string   `toml:"ssh"`
	Identity    string   `toml:"identity"`
	KnownHosts  string   `toml:"known_hosts"`
	HostKey     string   `toml:"host_key"`
	Config      string   `toml:"ssh_config"`
	Args        []string `toml:"args"`

	remote remote.Host
}

// resolve checks the host, names it if the file does not, and works out ssh's options.
func (h *Host) resolve(file string) error {
	parts := destination.FindStringSubmatch(h.Destination)
	switch {
	case parts == nil:
		return fmt.Errorf(`ssh: %q is not a destination such as "root@rig.local" or "ssh://root@rig.local:2222"`, h.Destination)
	case parts[1] == "" && hostAndPort.MatchString(parts[2]):
		return fmt.Errorf("ssh: with a port, write it as %q", "ssh://"+h.Destination)
	case h.HostKey != "" && h.KnownHosts != "":
		return errors.New("set host_key or known_hosts, not both")
	case h.Name == "":
		h.Name = strings.Trim(strings.NewReplacer(":", "-", "%", "-", "]", "").Replace(parts[2]), "[-")
	}
	if !validName.MatchString(h.Name) {
		return fmt.Errorf("name: %q goes into file names, so use up to 63 letters, digits, dots, hyphens and underscores", h.Name)
	}
	for _, arg := range h.Args {
		// The fleet's results and time limits rest on these.
		switch flag, _, _ := strings.Cut(arg, "="); flag {
		case "--out", "--duration", "--peers":
			return fmt.Errorf("args: %s is set for the whole fleet", flag)
		case "--break-at":
			return errors.New("args: a fleet collects no traces; use --break-at with `rt-bench run` on the machine itself")
		}
	}
	options, err := h.sshOptions(file)
	h.remote = remote.Host{Destination: h.Destination, Options: options}
	return err
}

func (h *Host) sshOptions(file string) ([]string, error) {
	// Whatever the user's configuration says: a shared connection would skip the check of the host key and hang
	// over a restart, and failures are told apart by ssh's messages.
	options := []string{"-o", "ControlPath=none", "-o", "NoHostAuthenticationForLocalhost=no", "-o", "LogLevel=ERROR"}
	for key, path := range map[string]*string{"identity": &h.Identity, "known_hosts": &h.KnownHosts, "ssh_config": &h.Config} {
		if *path = configs.Beside(file, *path); *path == "" {
			continue
		}
		// ssh would only warn, and go on without it.
		if _, err := os.ReadFile(*path); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	if h.Config != "" {
		options = append(options, "-F", h.Config)
	}
	if h.Identity != "" {
		options = append(options, "-o", "IdentitiesOnly=yes", "-o", "IdentityFile="+remote.QuotePath(h.Identity))
	}
	if h.KnownHosts != "" {
		options = append(options, "-o", "UserKnownHostsFile="+remote.QuotePath(h.KnownHosts))
	}
	if h.HostKey == "" {
		return options, nil
	}
	pin, err := remote.Pin(h.HostKey)
	if err != nil {
		return nil, fmt.Errorf("host_key: %w", err)
	}
	return append(options, pin...), nil
}
