package fleet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/sqlbusrt/sqlbusrt/bench/fleet/fleettest"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// trial is a finished run of a hosts file.
type trial struct {
	*testing.T
	*Outcome
	folder string
}

// try runs the file, and interrupts it at a line of progress with the cue, if there is one.
func try(t *testing.T, text, cue string) trial {
	plan, err := readText(t, text)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	folder := t.TempDir()
	outcome, err := plan.Run(ctx, folder, &lines{each: func(line string) {
		if t.Log(line); cue != "" && strings.Contains(line, cue) {
			cancel()
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	return trial{t, outcome, folder}
}

// expect takes the saved results as "FILE:LABEL:NOTE", in which the stand-in tells its kernel and how it ended, and
// a pattern for each failure.
func (t trial) expect(results string, failures ...string) {
	t.Helper()
	var saved []string
	files, _ := filepath.Glob(filepath.Join(t.folder, "*"))
	for _, file := range files {
		run, err := result.Read(file)
		if err != nil {
			t.Fatal(err)
		}
		saved = append(saved, strings.TrimSuffix(filepath.Base(file), ".json")+":"+run.Label+":"+run.Notes[0])
	}
	if got := strings.Join(saved, " "); got != results || len(t.Runs) != len(saved) {
		t.Errorf("saved %q and returned %d runs, want %q", got, len(t.Runs), results)
	}
	if got := strings.Join(t.Failures, "\n"); !regexp.MustCompile("^"+strings.Join(failures, ".*\n")+".*$").MatchString(got) || len(t.Failures) != len(failures) {
		t.Errorf("the failures are\n%s\nwant %q", got, failures)
	}
}

func TestEachFaultOfAMachine(t *testing.T) {
	const both = "a-rt:rt:whole a-stock:stock:whole"
	for fault, want := range map[string]struct {
		settings, boots, results string
		failures                 []string
	}{
		"none":          {"", "stock rt", both, nil},
		"drops-request": {"", "stock rt", both, nil},
		"drops-answer":  {"", "stock rt", both, nil},
		"plain":         {"", "", "", []string{"a: left alone: it does not answer as an appliance: .* booted from the SQLbusRT image"}},
		"old":           {"", "", "", []string{"a: left alone: its rt-bench refuses the run: .* unknown command"}},
		"stock-panics":  {"", "rt rt", "a-rt:rt:whole", []string{"a: kernel stock: .* fell back to rt"}},
		"stock-crashes": {"", "stock rt rt", "a-rt:rt:whole", []string{"a: kernel stock: no answer"}},
		"full-fails":    {"kernels = ['full']\n", "full rt", "a-full:full:failed", []string{"a: kernel full: rt-bench: a suite failed"}},
		"full-endless":  {"kernels = ['full']\nrun_timeout = '3s'\n", "full rt", "a-full:full:ended", []string{"a: kernel full: not done within the run_timeout"}},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			a := fleettest.Start(t, fault)
			try(t, want.settings+a.Table("a"), "").expect(want.results, want.failures...)
			a.ExpectBoots(want.boots)
		})
	}
}

func TestBadMachinesDoNotSinkTheRest(t *testing.T) {
	t.Parallel()
	good, hanging, updated := fleettest.Start(t), fleettest.Start(t, "stock-hangs"), fleettest.Start(t)
	updated.Set("next_slot", "b")
	try(t, "boot_timeout = '5s'\n"+hanging.Table("hanging")+good.Table("good")+good.Table("twin")+updated.Table("updated"), "").expect(
		"good-rt:rt:whole good-stock:stock:whole",
		"hanging: kernel stock: not ready within the boot_timeout", "hanging: given up: .* any restart returns it",
		"twin: skipped: it is the same machine as good", "updated: left alone: an update waits")
	good.ExpectBoots("stock rt")
	updated.ExpectBoots("")
}

func TestAnInterruptKeepsTheResultAndRestoresTheKernel(t *testing.T) {
	for cue, want := range map[string]struct{ boots, results string }{
		"Measuring": {"", ""}, "booting stock": {"stock rt", ""}, "stock: measuring": {"stock rt", "a-stock:stock:ended"},
	} {
		t.Run(cue, func(t *testing.T) {
			t.Parallel()
			a := fleettest.Start(t, "stock-endless")
			try(t, a.Table("a"), cue).expect(want.results)
			a.ExpectBoots(want.boots)
		})
	}
}

func TestHostKeysAreChecked(t *testing.T) {
	t.Parallel()
	a, other := fleettest.Start(t), fleettest.Start(t)
	file := func(name, content string) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	known, _ := os.ReadFile(a.KnownHosts)
	key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(a.HostKey))
	lax := file("lax", "StrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes\nLogLevel QUIET\nUserKnownHostsFile "+a.KnownHosts)
	for _, c := range []struct{ identity, key, value, want string }{
		{a.Identity, "host_key", a.HostKey + " root@rig", ""},
		{a.Identity, "host_key", ssh.FingerprintSHA256(key), ""},
		{a.Identity, "known_hosts", file(`100% "known" hosts`, string(known)), ""},
		{a.Identity, "host_key", other.HostKey, "it is not the one in host_key"},
		{a.Identity, "known_hosts", other.KnownHosts, "it is unknown. Log in once"},
		{a.Identity, "known_hosts", file("changed", strings.Replace(string(known), a.HostKey, other.HostKey, 1)), "it has changed"},
		{other.Identity, "host_key", a.HostKey, "Permission denied (publickey). Log in as root"},
	} {
		plan, err := readText(t, fmt.Sprintf("[[host]]\nssh = %q\nssh_config = %q\nidentity = %q\n%s = %q", a.Destination, lax, c.identity, c.key, c.value))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := plan.Hosts[0].state(t.Context()); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s = %q: got %v, want %q", c.key, c.value, err, c.want)
		}
	}
}
