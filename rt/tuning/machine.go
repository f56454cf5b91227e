// Package tuning audits and tunes a Linux machine for real time, and chooses CPUs for the real-time services.
package tuning

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/rt"
)

// Machine is a Linux machine as /proc and /sys show it.
type Machine struct {
	root        string // a test's own tree, or "/"
	defaultCPUs func() []int
}

// Host returns the machine that this process runs on.
func Host() Machine { return Machine{root: "/", defaultCPUs: rt.DefaultCPUs} }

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
