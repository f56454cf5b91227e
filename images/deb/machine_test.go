package deb_test

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

func TestMain(m *testing.M) { rigtest.Main(m) }

// machine is the package, unpacked into a folder that has its own users. It starts services as systemd would,
// with the users, groups, capabilities and umask of their units. Their limits and sandboxes are left to the boot test.
type machine struct {
	*rigtest.Rig
	root string
}

// unpack builds the package and returns the folder that holds its files.
func unpack(rig *rigtest.Rig) (root string) {
	out := rig.T.TempDir()
	file := rig.With("BIN="+filepath.Dir(rig.Program("sqlbus"))).Run("sh", "build", out)
	root = filepath.Join(out, "root")
	rig.Run("dpkg-deb", "--raw-extract", strings.TrimSpace(file), root)
	rig.Must(errors.Join(os.Chmod(out, 0o755), os.Chmod(filepath.Dir(out), 0o755)))
	return root
}

func install(rig *rigtest.Rig, config string) *machine {
	if os.Geteuid() != 0 {
		nettest.Need(rig.T, "other users", errors.New("not root"))
	}
	m := &machine{Rig: rig, root: unpack(rig)}
	m.Dir = filepath.Join(m.root, "var/lib/sqlbus")
	m.File("../../../etc/sqlbus/test.toml", config)
	m.Env = []string{"SQLBUS_CONFIG=" + filepath.Join(m.root, "etc/sqlbus/test.toml")}
	m.boot(61000)
	return m
}

// boot makes the users anew with ids from the thousand after firstID, and prepares the state folder.
func (m *machine) boot(firstID int) {
	m.File("../../../etc/passwd", "root:x:0:0::/:/bin/sh\n")
	m.File("../../../etc/group", "root:x:0:\n")
	m.File("../../../usr/lib/sysusers.d/range.conf", fmt.Sprintf("r - %d-%d\n", firstID, firstID+999))
	m.Must(errors.Join(os.RemoveAll(filepath.Join(m.root, "etc/shadow")), os.RemoveAll(filepath.Join(m.root, "etc/gshadow"))))
	m.Run("systemd-sysusers", "--root", m.root)
	m.Run("systemd-tmpfiles", "--root", m.root, "--create", "--remove", "--boot")
	m.as("key", m.command("key", "ExecStart")...).Output()
}

// setting returns the words of a key in a service's unit.
func (m *machine) setting(name, key string) (words []string) {
	text, err := os.ReadFile(filepath.Join(m.root, "lib/systemd/system/sqlbus-"+name+".service"))
	m.Must(err)
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(line, key+"="); ok {
			words = append(words, strings.Fields(value)...)
		}
	}
	return words
}

func (m *machine) command(name, key string) []string {
	words := m.setting(name, key)
	words[0] = filepath.Join(m.root, words[0])
	return words
}

// id looks a name up in etc/passwd or etc/group.
func (m *machine) id(table, name string) string {
	text, err := os.ReadFile(filepath.Join(m.root, "etc", table))
	m.Must(err)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(line, ":"); fields[0] == name {
			return fields[2]
		}
	}
	m.T.Fatalf("%s is not in %s", name, table)
	return ""
}

// as runs a command with the rights of a service.
func (m *machine) as(name string, command ...string) *rigtest.Process {
	one := func(key, otherwise string) string { return cmp.Or(strings.Join(m.setting(name, key), ""), otherwise) }
	capabilities := func(key string) string {
		return strings.ToLower(strings.Join(append([]string{"-all"}, m.setting(name, key)...), ","))
	}
	user := one("User", "root")
	groups := []string{m.id("group", one("Group", user))}
	for _, group := range m.setting(name, "SupplementaryGroups") {
		groups = append(groups, m.id("group", group))
	}
	granted := strings.NewReplacer("cap_", "+").Replace
	return m.Start("sh", slices.Concat([]string{
		"-c", `umask $0 && exec "$@"`, one("UMask", "0022"),
		"setpriv", "--pdeathsig=KILL", "--no-new-privs", "--reuid=" + m.id("passwd", user), "--regid=" + groups[0], "--groups=" + strings.Join(groups, ","),
		"--bounding-set=" + granted(capabilities("CapabilityBoundingSet")),
		"--inh-caps=" + granted(capabilities("AmbientCapabilities")), "--ambient-caps=" + granted(capabilities("AmbientCapabilities")),
	}, command)...)
}

// unit is a running service, and what it has told its notification socket.
type unit struct {
	*rigtest.Process
	mu       sync.Mutex
	messages map[string]int
}

func (u *unit) heard(message string) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.messages[message]
}

func (u *unit) listen(socket net.PacketConn) {
	for packet := make([]byte, 256); ; {
		n, _, err := socket.ReadFrom(packet)
		if err != nil {
			return
		}
		u.mu.Lock()
		for message := range strings.SplitSeq(string(packet[:n]), "\n") {
			u.messages[message]++
		}
		u.mu.Unlock()
	}
}

// start waits until the service is ready. It returns nil for one whose condition fails.
func (m *machine) start(name string) *unit {
	if m.as(name, m.command(name, "ExecCondition")...).Wait() != nil {
		return nil
	}
	path := filepath.Join(m.root, name)
	m.Must(os.RemoveAll(path))
	socket, err := net.ListenPacket("unixgram", path)
	m.Must(errors.Join(err, os.Chmod(path, 0o777)))
	m.T.Cleanup(func() { _ = socket.Close() })
	watched := &machine{m.With("NOTIFY_SOCKET="+path, "WATCHDOG_USEC=200000"), m.root}
	u := &unit{Process: watched.as(name, m.command(name, "ExecStart")...), messages: map[string]int{}}
	go u.listen(socket)
	m.Eventually(name+" ready", func() bool { return u.heard("READY=1") > 0 || u.Ended() })
	if u.Ended() {
		m.T.Fatalf("%s: %s", name, u.Stderr())
	}
	return u
}

func (m *machine) startAll() map[string]*unit {
	units := map[string]*unit{}
	for _, name := range slices.Backward(service.StopOrder) {
		if u := m.start(name); u != nil {
			units[name] = u
		}
	}
	return units
}
