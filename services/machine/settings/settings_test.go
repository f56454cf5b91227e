package settings_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/services/machine/settings"
)

var (
	private = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	key     = func() string {
		public, _ := ssh.NewPublicKey(private.Public())
		return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
	}()
	siteKey = strings.Repeat("5e", 32)
)

func parse(t *testing.T, text string) *settings.Settings {
	t.Helper()
	s, err := settings.Parse("/config/sqlbusrt.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestShippedFileHoldsTheDefaults(t *testing.T) {
	shipped, err := os.ReadFile("../../../images/sqlbusrt.toml")
	if err != nil {
		t.Fatal(err)
	}
	describe := func(s *settings.Settings) string { return fmt.Sprint(s.Machine, s.Clock, s.Networks, *s.Recorder) }
	if got, want := describe(parse(t, string(shipped))), describe(parse(t, "")); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestFileAsEditorsSaveIt(t *testing.T) {
	block, _ := ssh.MarshalPrivateKey(private, "")
	clean := fmt.Sprintf("[machine]\nhostname = 'Rig-7.local'\nssh_keys = ['%s LAB\\me@pc']\nsite_key = '%s'\nssh_host_key = '''\n%s'''\n"+
		"[bus]\ninterface = 'auto'\n[clock]\nsync = 'ptp'\n[[network]]\ninterface = 'eth0'\naddress = '10.0.0.2/8'\ndns = ['10.0.0.1']\n",
		key, siteKey, pem.EncodeToMemory(block))
	want := parse(t, clean)
	if m := want.Machine; m.Hostname != "rig-7" || m.SSHKeys[0] != key || want.Clock.Interface != "auto" || want.Networks[0].Address.Bits() != 8 {
		t.Fatalf("got %+v", want)
	}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, saved := range []string{windows, "\ufeff" + windows, wide, strings.TrimSpace(clean)} {
		if got := parse(t, saved); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v", saved, got)
		}
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	const network = "[[network]]\ninterface = 'eth0'\n"
	for text, want := range map[string]string{
		"machine.hostnme = 'a'":                                  "the nearest known key is machine.hostname",
		"machine.hostname = 'my rig'":                            "machine.hostname",
		"machine.hostname = \"a\\nb\"":                           "machine.hostname",
		"machine.hostname = “rig”":                               "curly quotes",
		"machine.ssh_keys = '" + key + "'":                       "must be a list",
		"machine.ssh_keys = ['" + key[:60] + "']":                "entry 1 is not one whole public key",
		"machine.ssh_keys = ['restrict " + key + "']":            "no options",
		"machine.ssh_keys = [\"" + key + "\\n" + key + "\"]":     "not one whole public key",
		"machine.ssh_keys = [" + key + " me@pc]":                 "expected",
		"machine.site_key = '" + siteKey[1:] + "'":               "64 hexadecimal digits",
		"machine.site_key = " + siteKey:                          "not shown",
		"machine.ssh_host_key = '" + key + "'":                   "not a private key",
		"machine.ssh_keys = ['" + key + " " + key + "']":         "not one whole public key",
		"machine.hostname = rig":                                 "in quotes",
		"# Pr\xfcfstand":                                         "save the file as UTF-8",
		"bus.interface = '10.0.0.2'":                             "not an interface's name",
		"machine.isolated_cpus = '0, 1'":                         "without CPU 0",
		"machine.data_disk = 'D:'":                               "is not a device",
		"machine.isolated_cpus = 'two'":                          `"auto", "none" or a list`,
		"machine.isolated_cpus = [2, 3]":                         "must be a string",
		"clock.sync = 'ptp'":                                     "needs clock.interface or bus.interface",
		"clock.servers = [\"a\\n[Service]\"]":                    "not an address or a host name",
		"dir = '/data'":                                          "machine.data_disk",
		"[network]\naddress = '10.0.0.2/8'":                      "double square brackets",
		network:                                                  "needs both",
		network + "address = '10.0.0.2'":                         "with its subnet's length",
		network + "address = '10.0.0.0/8'":                       "not an address that a host can have",
		network + "address = '10.0.0.255/24'":                    "not an address that a host can have",
		network + "address = '10.0.0.2/8'\ngateway = '11.0.0.1'": "outside 10.0.0.0/8",
	} {
		_, err := settings.Parse("f.toml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), siteKey[:16]) {
			t.Errorf("%s\ngave %v\nwant %s", text, err, want)
		}
	}
}

func TestKeysAreSalvagedFromAnyDamageAroundThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := rapid.String().Draw(t, "before"), rapid.String().Draw(t, "after")
		opening := rapid.SampledFrom([]string{"", "  ", `ssh_keys = ["`, "ssh_keys = ", "ssh_keys = [", " '", "“"}).Draw(t, "opening")
		closing := rapid.SampledFrom([]string{"", "\r", `"]`, "',", " me@pc", "”"}).Draw(t, "closing")
		if got := settings.SalvageKeys([]byte(before + "\n" + opening + key + closing + "\n" + after)); !slices.Equal(got, []string{key}) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestWithdrawnAndRestrictedKeysAreNotSalvaged(t *testing.T) {
	for _, line := range []string{"# '" + key + "',", "ssh_keys = [] # '" + key, "'restrict " + key + "'", `'from="10.0.0.1" ` + key + "'"} {
		if got := settings.SalvageKeys([]byte(line)); got != nil {
			t.Errorf("%s gave %q", line, got)
		}
	}
}
