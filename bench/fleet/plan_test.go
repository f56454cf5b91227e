package fleet

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const oneHost = "[[host]]\nssh = 'root@rig.local'\n"

func readText(t *testing.T, text string) (*Plan, error) {
	file := filepath.Join(t.TempDir(), "hosts.toml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadPlan(file)
}

func TestTheExampleShowsTheDefaultsHoweverItIsSaved(t *testing.T) {
	example, err := os.ReadFile("hosts.example.toml")
	if err != nil {
		t.Fatal(err)
	}
	defaults, err := readText(t, oneHost)
	if err != nil {
		t.Fatal(err)
	}
	plain := strings.ReplaceAll(string(example), "~/.ssh/id_ed25519", "hosts.toml")
	windows := strings.ReplaceAll(plain, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{plain, "\ufeff" + windows, wide} {
		plan, err := readText(t, text)
		if err != nil || len(plan.Hosts) != 2 || plan.Hosts[1].Name != "rig2" {
			t.Fatalf("got %+v and %v", plan, err)
		}
		if plan.Hosts = defaults.Hosts; !reflect.DeepEqual(plan, defaults) {
			t.Errorf("the example has %+v, and the defaults are %+v", plan, defaults)
		}
	}
}

func TestAHostIsNamedAfterItsDestination(t *testing.T) {
	for destination, want := range map[string]string{
		"rig": "rig", "root@rig.local": "rig.local", "ssh://root@10.0.0.7:2222": "10.0.0.7-2222", "root@fd00::7": "fd00--7", "ssh://[::1]:22": "1-22",
	} {
		if plan, err := readText(t, "[[host]]\nssh = '"+destination+"'"); err != nil || plan.Hosts[0].Name != want {
			t.Errorf("%s: got %+v and %v, want %s", destination, plan, err, want)
		}
	}
}

func TestTheFileBecomesTheCommand(t *testing.T) {
	plan, err := readText(t, "suites = ['wakeup', 'ingest']\nduration = '90s'\nload = 'cpu'\npeers = true\nnote = '--a b'\n"+oneHost+"args = ['--load', 'io']")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"rt-bench", "run", "wakeup,ingest", "--out=-", "--label=full", "--duration=1m30s", "--load=cpu", "--peers", "--note=--a b", "--load", "io"}
	if got := plan.command(&plan.Hosts[0], "full"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":                                            "there is no host",
		"[[hosts]]\nssh = 'a'":                        "the nearest known key is host",
		"[host]\nssh = 'a'":                           "double square brackets",
		oneHost + "hostkey = 'a'":                     "the nearest known key is host.host_key",
		oneHost + "load = 'cpu'":                      "the nearest known key is load",
		"kernels = []\n" + oneHost:                    "kernels: the list is empty",
		"kernels = ['RT']\n" + oneHost:                `"RT" is none of rt, stock, full`,
		"kernels = ['rt', 'rt']\n" + oneHost:          "twice",
		"suites = []\n" + oneHost:                     "suites: ",
		"suites = ['wakup']\n" + oneHost:              "wakup",
		"load = 'heavy'\n" + oneHost:                  "heavy",
		"duration = 10\n" + oneHost:                   "duration: must be a string",
		"duration = '10'\n" + oneHost:                 "duration",
		"duration = '0s'\n" + oneHost:                 "duration: it must be positive",
		"boot_timeout = '-1m'\n" + oneHost:            "boot_timeout: it must be positive",
		"[[host]]\nname = 'a'":                        `ssh: "" is not a destination`,
		"[[host]]\nssh = 'ssh root@rig'":              "is not a destination",
		"[[host]]\nssh = '-v'":                        "is not a destination",
		"[[host]]\nssh = 'root@rig:2222'":             `"ssh://root@rig:2222"`,
		oneHost + "name = '../a'":                     "goes into file names",
		oneHost + oneHost:                             "hosts 1 and 2 are both named rig.local",
		oneHost + "identity = 'missing'":              "identity: open ",
		oneHost + "host_key = 'SHA256:cut'":           "host_key: it is neither",
		oneHost + "args = ['--break-at', '1ms']":      "collects no traces",
		oneHost + "args = ['--out=a']":                "args: --out is set for the whole fleet",
		oneHost + "host_key = 'a'\nknown_hosts = 'b'": "not both",
	} {
		if _, err := readText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
