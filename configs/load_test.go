package configs

import (
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"

	"golang.org/x/text/encoding/unicode"
)

// isolate clears the variables that Load reads, and returns an empty home folder.
func isolate(t *testing.T) string {
	for _, name := range []string{envDir, envConfig, envInterface, envDomain, envKeyFile, envROSDomain, "XDG_STATE_HOME"} {
		t.Setenv(name, "")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	installed := systemFile
	systemFile = filepath.Join(home, "no system file")
	t.Cleanup(func() { systemFile = installed })
	return home
}

func write(t *testing.T, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "sqlbus.toml")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func load(t *testing.T, o Overrides) *Config {
	t.Helper()
	c, err := Load(o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	home := isolate(t)
	host, _ := os.Hostname()
	service := func(priority int) RTService { return RTService{priority, []int{}} }
	equal(t, load(t, Overrides{}), &Config{
		Dir: home + "/.local/state/sqlbus", KeyFile: home + "/.local/state/sqlbus/site.key",
		Services: []string{"record", "query"},
		Bus:      Bus{Allow: []netip.Prefix{}, Peers: []string{}, Multicast: true, Node: host},
		RT:       RT{Ingest: service(80), Journal: service(70), Query: service(60), Insert: service(40)},
		Ingest:   Ingest{Port: "auto", Ring: 64 << 20},
		Journal:  Journal{MaxSize: 4 << 30},
		Record:   Record{Include: []string{}, Exclude: []string{}, Lossless: []string{}, Types: []string{}},
		Query:    Query{Connections: 16, Memory: 256 << 20, MinMemory: 4 << 20, MaxMemory: 64 << 20, Without: []string{}},
	})
	if made, _ := os.ReadDir(home); len(made) > 0 {
		t.Errorf("Load created %v", made)
	}
}

func TestStateFolder(t *testing.T) {
	isolate(t)
	t.Setenv("HOME", "")
	if dir := load(t, Overrides{}).Dir; !filepath.IsAbs(dir) {
		t.Errorf("without HOME the state folder is %q", dir)
	}
	t.Setenv("XDG_STATE_HOME", "/state")
	equal(t, load(t, Overrides{}).Dir, "/state/sqlbus")
	work := t.TempDir()
	t.Chdir(work)
	equal(t, load(t, Overrides{Dir: "here"}).KeyFile, work+"/here/site.key")
}

func TestLaterSourcesWin(t *testing.T) {
	isolate(t)
	file := write(t, "[bus]\ninterface = 'file0'\ndomain = 1\nallow = ['10.1.2.3/16']")
	t.Setenv(envDir, filepath.Dir(file))
	expect := func(o Overrides, name string, domain int) {
		t.Helper()
		bus := load(t, o).Bus
		equal(t, []any{bus.Interface, bus.Domain}, []any{name, domain})
	}
	expect(Overrides{}, "file0", 1)
	equal(t, load(t, Overrides{}).Bus.Allow, []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")})
	t.Setenv(envConfig, write(t, "bus.domain = 2"))
	expect(Overrides{}, "", 2)
	expect(Overrides{Config: file}, "file0", 1)
	t.Setenv(envInterface, "env0")
	t.Setenv(envDomain, "3")
	expect(Overrides{Config: file}, "env0", 3)
	expect(Overrides{Interface: "flag0", Domain: new(0)}, "flag0", 0)
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	home := isolate(t)
	file := write(t, "dir = 'state'\nkey_file = '~/key'\nrecord.types = ['.']")
	c := load(t, Overrides{Config: file})
	folder := filepath.Dir(file)
	equal(t, []string{c.Dir, c.KeyFile, c.Record.Types[0]}, []string{folder + "/state", home + "/key", folder})
}

func TestEnvironReproducesTheSettings(t *testing.T) {
	isolate(t)
	t.Setenv(envKeyFile, "other.key")
	parent := load(t, Overrides{Dir: "state", Config: "examples/rig.toml", Interface: "eth9", Domain: new(0)})
	t.Chdir(t.TempDir())
	for _, variable := range parent.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	equal(t, load(t, Overrides{}), parent)
}

func TestFilesFromWindows(t *testing.T) {
	isolate(t)
	const text = "\ufeff[bus]\r\nnode = 'Prüfstand'\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	for _, content := range []string{text, wide} {
		equal(t, load(t, Overrides{Config: write(t, content)}).Bus.Node, "Prüfstand")
	}
}

func TestSizes(t *testing.T) {
	isolate(t)
	for text, want := range map[string]Size{"2_097_152": 2 << 20, "'1.5 GiB'": 3 << 29, "'2MB'": 2e6} {
		equal(t, load(t, Overrides{Config: write(t, "ingest.ring = "+text)}).Ingest.Ring, want)
	}
}

func TestExamples(t *testing.T) {
	isolate(t)
	rig := load(t, Overrides{Config: "examples/rig.toml"})
	equal(t, rig.RT.Ingest, RTService{Priority: 80, CPUs: []int{3}})
	routed := load(t, Overrides{Config: "examples/routed.toml"})
	equal(t, routed.Bus.Peers, []string{"198.51.100.20", "198.51.100.21:7410"})
}

func TestIsLossless(t *testing.T) {
	r := Record{Lossless: []string{"rt/imu*", "probe[0-3]", "a?c"}}
	for topic, want := range map[string]bool{
		"rt/imu": true, "rt/imu/left/raw": true, "probe2": true, "a/c": true, "probe4": false, "x/rt/imu": false,
	} {
		if r.IsLossless(topic) != want {
			t.Errorf("IsLossless(%q) is not %v", topic, want)
		}
	}
}

func TestSystemFileComesLast(t *testing.T) {
	home := isolate(t)
	systemFile = write(t, "dir = '/var/lib/sqlbus'\nservices = []\n")
	c := load(t, Overrides{})
	equal(t, []any{c.File, c.KeyFile, c.Services}, []any{systemFile, "/var/lib/sqlbus/site.key", []string{}})
	equal(t, load(t, Overrides{Dir: home}).File, "")

	named := write(t, "services = ['query']")
	equal(t, load(t, Overrides{Config: named}).Services, []string{"query"})
	t.Setenv("XDG_STATE_HOME", home)
	if err := os.Rename(filepath.Dir(named), filepath.Join(home, "sqlbus")); err != nil {
		t.Fatal(err)
	}
	equal(t, load(t, Overrides{}).File, filepath.Join(home, "sqlbus", "sqlbus.toml"))
}

func TestUnknownServiceIsRefused(t *testing.T) {
	isolate(t)
	if _, err := Load(Overrides{Config: write(t, "services = ['ingest']")}); err == nil || !strings.Contains(err.Error(), `services: "ingest" is not "record" or "query"`) {
		t.Errorf("got %v", err)
	}
}

func TestTheFirstMatchingTopicEntryCounts(t *testing.T) {
	isolate(t)
	c := load(t, Overrides{Config: write(t, "[[topic]]\nname = 'imu/a'\nvalidity = '5 ms'\n[[topic]]\nname = 'imu/*'\nkeep_for = '1.5d'")})
	equal(t, c.Topics.For("imu/a"), Topic{Name: "imu/a", Validity: Duration{5 * time.Millisecond}})
	equal(t, c.Topics.For("imu/b").KeepFor.Hours(), 36.0)
	equal(t, c.Topics.For("other"), Topic{})
}

// The appliance hands its settings to the services in this way.
func TestQueriesAndTopicsSurviveBeingWrittenOut(t *testing.T) {
	isolate(t)
	c := load(t, Overrides{Config: write(t, "[[topic]]\nname = 'a'\nkeep_for = '7d'\nkeep_size = '1GiB'\nrollups = ['second']\n"+
		"[[topic]]\nname = 'b'\n[[query.declared]]\nname = 'q'\nsql = 'SELECT 1'\ncost = '1.5ms'")})
	text, err := toml.Marshal(c)
	equal(t, err, nil)
	again := load(t, Overrides{Config: write(t, string(text))})
	equal(t, []any{again.Topics, again.Query}, []any{c.Topics, c.Query})
}
