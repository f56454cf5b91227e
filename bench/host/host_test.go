package host

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

func TestDescribeAgreesWithUname(t *testing.T) {
	m := Describe(tuning.Plan{Dir: t.TempDir()})
	uname, err := exec.Command("uname", "-nrvm").Output()
	if got := strings.Join([]string{m.Hostname, m.Kernel, m.KernelVersion, m.Architecture}, " ") + "\n"; err != nil || got != string(uname) {
		t.Errorf("got %q, want %q (%v)", got, uname, err)
	}
	if m.CPU == "" || m.CPUs < 1 || m.MemoryBytes < 64<<20 || len(m.Audit) == 0 {
		t.Errorf("incomplete: %+v", m)
	}
	if virtual := strings.Contains(field(read("/proc/cpuinfo"), "flags"), "hypervisor"); virtual && m.Virtualisation == "none" {
		t.Error("a virtual machine passes for a real one")
	}
	t.Log(m.Preemption, m.Virtualisation, m.Emulated, m.CPU)
}

func TestPreemption(t *testing.T) {
	const voluntary = "# CONFIG_PREEMPT is not set\nCONFIG_PREEMPT_VOLUNTARY=y\nCONFIG_PREEMPT_DYNAMIC=y"
	for _, c := range []struct{ found, config, want, label string }{
		{"PREEMPT_RT", "CONFIG_PREEMPT=y", "rt", "rt"},
		{"full", "", "full", "full"},
		{"dynamic, full", voluntary, "full", "full"},
		{"dynamic, lazy", voluntary, "lazy", "stock"},
		{"dynamic, the kernel's default", voluntary, "voluntary", "stock"},
		{"dynamic, misspelt", voluntary, "voluntary", "stock"},
		{"none or voluntary", "CONFIG_PREEMPT_NONE=y", "none", "stock"},
		{"none or voluntary", "", "", "stock"},
	} {
		got := preemption([]tuning.Finding{{Check: "preemption", Found: c.found}}, func() string { return c.config })
		if label := Label(result.Machine{Preemption: got}); got != c.want || label != c.label {
			t.Errorf("%+v: got %q, labelled %s", c, got, label)
		}
	}
}

func TestSecretsAreHidden(t *testing.T) {
	const tuned = "root=PARTUUID=12-ab ro isolcpus=managed_irq,domain,2-3 preempt=full memmap=1G@4G sqlbus.kernel=rt"
	for line, want := range map[string]string{
		tuned:                                    tuned,
		"rd.iscsi.PASSWORD=hunter2 quiet":        "rd.iscsi.PASSWORD=(hidden) quiet",
		"systemd.set_credential=root:hunter2":    "systemd.set_credential=(hidden)",
		"systemd.setenv=X=hunter2":               "systemd.setenv=(hidden)",
		"ds=nocloud;s=https://h.example/hunter2": "ds=(hidden)",
		"netroot=iscsi:me:hunter2@host::::disk":  "netroot=(hidden)",
		`wifi="my net hunter2" ro`:               "wifi=(hidden) ro",
		`"token=hunter2 hunter3" ro`:             "(hidden) ro",
		`ro token="hunter2 hunter3`:              "ro token=(hidden)",
		"ro -- --login hunter2":                  "ro -- (hidden)",
	} {
		if got := withoutSecrets(line); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", line, got, want)
		}
	}
}

func TestFilesystem(t *testing.T) {
	for dir, want := range map[string]string{"/proc/self": "proc", "/sys": "sysfs", "/proc/absent": ""} {
		if got := Filesystem(dir); got != want {
			t.Errorf("%s: got %q, want %q", dir, got, want)
		}
	}
}
