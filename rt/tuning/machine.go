// Package tuning audits and tunes a Linux machine for real time, and chooses CPUs for the real-time services.
package tuning

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/rt"
)

// Machine is a Linux machine as /proc and /sys show it.
type Machine struct {
	root        string // a test's own tree, or "/"
	defaultCPUs func() []int
	calls       systemCalls
}

// systemCalls is all that can change a machine, so that nothing done to a test's tree reaches the real one.
type systemCalls interface {
	write(path, text string) error
	schedule(pid int, attr unix.SchedAttr) error
	pin(pid int, cpus []int) error
	ethtool(nic string, request *ethtoolRequest) error
}

// Host returns the machine that this process runs on.
func Host() Machine { return Machine{root: "/", defaultCPUs: rt.DefaultCPUs, calls: linux{}} }

func (m Machine) path(name string) string { return filepath.Join(m.root, name) }

func (m Machine) read(name string) (string, error) {
	content, err := os.ReadFile(m.path(name))
	return strings.TrimSpace(string(content)), err
}

// text is empty for a file that cannot be read.
func (m Machine) text(name string) string {
	text, _ := m.read(name)
	return text
}

// cpus is empty for a file that holds no list, as when nohz_full says "(null)".
func (m Machine) cpus(name string) []int {
	cpus, _ := ParseCPUs(m.text(name))
	return cpus
}

func (m Machine) exists(name string) bool {
	_, err := os.Stat(m.path(name))
	return err == nil
}

// list returns the names in a folder that start with the prefix.
func (m Machine) list(dir, prefix string) (names []string) {
	entries, _ := os.ReadDir(m.path(dir))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// numbered returns, in order, each N for which the folder holds the name prefixN.
func (m Machine) numbered(dir, prefix string) (numbers []int) {
	for _, name := range m.list(dir, prefix) {
		if n, err := strconv.Atoi(name[len(prefix):]); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// resolve follows symbolic links, and is empty for a name that does not exist.
func (m Machine) resolve(name string) string {
	target, err := filepath.EvalSymlinks(m.path(name))
	if err != nil {
		return ""
	}
	return filepath.Join("/", strings.TrimPrefix(target, m.root))
}

// field returns the rest of the first line of a file that starts with the key.
func (m Machine) field(name, key string) string {
	for line := range strings.Lines(m.text(name)) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			return strings.Trim(rest, ": \t\n")
		}
	}
	return ""
}
