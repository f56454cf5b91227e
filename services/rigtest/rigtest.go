// Package rigtest runs the real programs for tests: a recorder with its database, and commands beside it.
package rigtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sqlbusrt/sqlbusrt"
	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const (
	module = "github.com/sqlbusrt/sqlbusrt/"

	// Tests keep to domains that people rarely use, and whose ports are not handed out at random.
	firstDomain, lastDomain = 60, 99
)

var programs struct {
	folder string
	build  func() error
}

// Main is a TestMain. The programs are built when a test first needs them.
func Main(m *testing.M) {
	var err error
	if programs.folder, err = os.MkdirTemp("", "sqlbus-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs.folder)
	programs.build = sync.OnceValue(func() error {
		build := exec.Command("go", "build", "-o", programs.folder+"/", module+"services/cmd/sqlbus", module+"bench/cmd/rt-bench", module+"services/examples/...")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return os.Chmod(programs.folder, 0o755)
	})
	for _, name := range []string{"DIR", "CONFIG", "INTERFACE", "DOMAIN", "KEY_FILE"} {
		_ = os.Unsetenv("SQLBUS_" + name)
	}
	m.Run()
}

// Rig is a place to run programs: a state folder and a domain, on loopback or in a namespace.
type Rig struct {
	T      testing.TB
	Dir    string
	Domain int
	Host   *nettest.Host // nil for loopback
	Env    []string
	User   *syscall.Credential // nil for the test's own
}

// New returns a rig on loopback, with a domain that no other test has.
func New(t testing.TB) *Rig {
	for domain := firstDomain; domain <= lastDomain; domain++ {
		if reservation, err := net.Listen("unix", fmt.Sprint("@sqlbus-test-domain-", domain)); err == nil {
			t.Cleanup(func() { _ = reservation.Close() })
			return &Rig{T: t, Dir: t.TempDir(), Domain: domain}
		}
	}
	t.Fatal("every domain is taken")
	return nil
}

// Pair returns two rigs with one state folder, in two namespaces on a veth link.
func Pair(t testing.TB) (a, b *Rig) {
	hostA, hostB := nettest.Hosts(t)
	dir := t.TempDir()
	return &Rig{T: t, Dir: dir, Host: hostA}, &Rig{T: t, Dir: dir, Host: hostB}
}

// With returns a copy of the rig whose programs get more environment variables.
func (r *Rig) With(env ...string) *Rig {
	changed := *r
	changed.Env = slices.Concat(r.Env, env)
	return &changed
}

// Elsewhere returns a rig on the same bus with a state folder of its own.
func (r *Rig) Elsewhere() *Rig {
	other := r.With()
	other.Dir = r.T.TempDir()
	return other
}

// File writes a file into the state folder, and returns its path.
func (r *Rig) File(name, content string) string {
	r.T.Helper()
	path := filepath.Join(r.Dir, name)
	r.Must(os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Must ends the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Up starts a recorder with the configuration, and waits until it is ready.
func (r *Rig) Up(config string) *Process {
	r.T.Helper()
	r.File("sqlbus.toml", config)
	up := r.Start("sqlbus", "up")
	up.Await("ready")
	return up
}

// Query returns the rows of an answer as CSV, without the header and the last line's end.
func (r *Rig) Query(sql string) string {
	r.T.Helper()
	_, rows, _ := strings.Cut(r.Run("sqlbus", "query", "--format", "csv", sql), "\n")
	return strings.TrimSpace(rows)
}

// Expect checks an answer.
func (r *Rig) Expect(sql, want string) {
	r.T.Helper()
	if got := r.Query(sql); got != want {
		r.T.Errorf("%s\ngot:\n%s\nwant:\n%s", sql, got, want)
	}
}

// Connect joins the rig's bus through the API, until the test ends.
func (r *Rig) Connect(options ...sqlbusrt.ConnectOption) (bus *sqlbusrt.Bus) {
	r.T.Helper()
	connect := func() (err error) {
		bus, err = sqlbusrt.Connect(r.T.Context(), append(options, sqlbusrt.Dir(r.Dir), sqlbusrt.Domain(r.Domain))...)
		return err
	}
	if r.Host == nil {
		r.Must(connect())
	} else {
		options = append(options, sqlbusrt.Interface(r.Host.Interface))
		r.Must(r.Host.Do(connect))
	}
	r.T.Cleanup(func() { r.Must(bus.Close()) })
	return bus
}

// PID returns a service's process id, or 0 while it is not ready.
func (r *Rig) PID(name string) int {
	r.T.Helper()
	info, err := service.Describe(state.Dir(r.Dir), name)
	r.Must(err)
	return info.PID
}

// Signal sends a signal to one of the rig's services, once that is ready.
func (r *Rig) Signal(name string, signal syscall.Signal) {
	r.T.Helper()
	var pid int
	r.Eventually(name+" running", func() bool { pid = r.PID(name); return pid != 0 })
	r.Must(syscall.Kill(pid, signal))
	if signal == syscall.SIGKILL {
		r.Eventually(name+" ending", func() bool { return r.PID(name) != pid })
	}
}

// NeedProgram skips the test, or fails it in CI, unless the program is installed. It returns its path.
func NeedProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + name)
	}
	nettest.Need(t, name, err)
	return path
}

// PublicFile returns the path of a public sample file, or skips the test when those are not there.
func PublicFile(t testing.TB, name string) string {
	t.Helper()
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	path := filepath.Join(strings.TrimSpace(string(root)), "../shared/data", name)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		t.Skipf("the public sample files are not beside the repository: %v", err)
	}
	return path
}

func (r *Rig) environ() []string {
	env := append(os.Environ(), "SQLBUS_DIR="+r.Dir, "SQLBUS_DOMAIN="+strconv.Itoa(r.Domain))
	if r.Host != nil {
		env = append(env, "SQLBUS_INTERFACE="+r.Host.Interface)
	}
	return append(env, r.Env...)
}
