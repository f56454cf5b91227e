// Package fleettest stands in for an appliance: SSH is real, and a script plays the machine that restarts.
package fleettest

import (
	_ "embed" // for the script
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/bench/remote/remotetest"
)

//go:embed appliance.sh
var script string

// Appliance runs the kernel rt, which is its default.
type Appliance struct {
	*remotetest.Server
	t      testing.TB
	folder string
}

// Start takes the faults that appliance.sh knows, such as "stock-panics".
func Start(t testing.TB, faults ...string) *Appliance {
	a := &Appliance{t: t, folder: t.TempDir()}
	for name, content := range map[string]string{"script": script, "running": "rt", "next": "rt", "next_slot": "a", "id": a.folder + "\n", "boots": ""} {
		a.Set(name, content)
	}
	for _, fault := range faults {
		a.Set(fault, "")
	}
	for _, program := range []string{"sqlbus", "sysctl", "systemctl", "rt-bench"} {
		a.Install(program, "script")
	}
	a.Server = remotetest.Start(t, nil, "PATH="+a.folder+":"+os.Getenv("PATH"))
	return a
}

// Set writes one of the files in which the script keeps the machine's state.
func (a *Appliance) Set(name, content string) {
	a.must(os.WriteFile(filepath.Join(a.folder, name), []byte(content), 0o700))
}

// Install replaces one of the machine's programs.
func (a *Appliance) Install(program, path string) {
	link := filepath.Join(a.folder, program)
	a.must(errors.Join(os.RemoveAll(link), os.Symlink(path, link)))
}

// Table is the machine's part of a hosts file.
func (a *Appliance) Table(name string) string {
	return fmt.Sprintf("[[host]]\nname = %q\nssh = %q\nssh_config = %q\n", name, a.Destination, a.Config)
}

// ExpectBoots checks the kernels that it has been restarted into, as in "stock rt".
func (a *Appliance) ExpectBoots(want string) {
	a.t.Helper()
	boots, err := os.ReadFile(filepath.Join(a.folder, "boots"))
	if got := strings.Join(strings.Fields(string(boots)), " "); err != nil || got != want {
		a.t.Errorf("it booted %q (%v), want %q", got, err, want)
	}
}

func (a *Appliance) must(err error) {
	if err != nil {
		a.t.Fatal(err)
	}
}
