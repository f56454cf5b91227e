package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/load"
	"github.com/sqlbusrt/sqlbusrt/bench/suite"
	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
)

// keys names every key of a hosts file, and gives it its type.
const keys = `
kernels = []
suites = []
duration = ""
load = ""
peers = false
note = ""
boot_timeout = ""
run_timeout = ""
[[host]]
name = ""
ssh = ""
identity = ""
known_hosts = ""
host_key = ""
ssh_config = ""
args = []
`

// Plan is a hosts file.
type Plan struct {
	Kernels     []string      `toml:"kernels"`
	Suites      []string      `toml:"suites"`
	Duration    time.Duration `toml:"duration"`
	Load        string        `toml:"load"`
	Peers       bool          `toml:"peers"`
	Note        string        `toml:"note"`
	BootTimeout time.Duration `toml:"boot_timeout"`
	RunTimeout  time.Duration `toml:"run_timeout"`
	Hosts       []Host        `toml:"host"`

	// measuring is how long the suites should take under one kernel.
	measuring time.Duration
}

// ReadPlan reads and checks a hosts file.
func ReadPlan(file string) (*Plan, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	p := &Plan{Kernels: []string{"rt", "stock"}, Suites: []string{"all"}, Duration: 10 * time.Second, Load: "all", BootTimeout: 10 * time.Minute}
	if err = configs.Parse(content, keys, p); err == nil {
		err = cmp.Or(p.checkKernels(), p.checkRun(), p.checkHosts(file))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return p, nil
}

func (p *Plan) checkKernels() error {
	if len(p.Kernels) == 0 {
		return errors.New("kernels: the list is empty")
	}
	for i, kernel := range p.Kernels {
		if !slices.Contains(boot.Kernels, kernel) {
			return fmt.Errorf("kernels: %q is none of %s", kernel, strings.Join(boot.Kernels, ", "))
		}
		if slices.Contains(p.Kernels[:i], kernel) {
			return fmt.Errorf("kernels: %q is there twice", kernel)
		}
	}
	return nil
}

func (p *Plan) checkRun() error {
	switch {
	case p.Duration <= 0:
		return errors.New("duration: it must be positive")
	case p.BootTimeout <= 0:
		return errors.New("boot_timeout: it must be positive")
	case p.RunTimeout < 0:
		return errors.New("run_timeout: it must be positive")
	case !slices.Contains(load.Names, p.Load): // its programs need not be on this machine
		return fmt.Errorf("load: %q is none of %s", p.Load, strings.Join(load.Names, ", "))
	}
	suites, err := suite.Select(strings.Join(p.Suites, ","))
	if err != nil {
		return fmt.Errorf("suites: %w", err)
	}
	// Only each machine knows its peers, and a suite has one on average.
	if p.measuring = time.Duration(len(suites)) * (p.Duration + usualSetup); p.Peers {
		p.measuring *= 2
	}
	p.RunTimeout = cmp.Or(p.RunTimeout, 3*p.measuring+10*time.Minute)
	return nil
}

func (p *Plan) checkHosts(file string) error {
	if len(p.Hosts) == 0 {
		return errors.New(`there is no host; add a line [[host]], and below it one such as ssh = "root@rig.local"`)
	}
	for i := range p.Hosts {
		h := &p.Hosts[i]
		if err := h.resolve(file); err != nil {
			return fmt.Errorf("host %d: %w", i+1, err)
		}
		// Results may be kept on a file system that ignores case.
		if j := slices.IndexFunc(p.Hosts[:i], func(o Host) bool { return strings.EqualFold(o.Name, h.Name) }); j >= 0 {
			return fmt.Errorf("hosts %d and %d are both named %s; give each a name of its own", j+1, i+1, h.Name)
		}
	}
	return nil
}

// command is what measures one host under one kernel.
func (p *Plan) command(h *Host, kernel string) []string {
	label := kernel
	if len(p.Hosts) > 1 {
		label = h.Name + " " + kernel
	}
	words := []string{"rt-bench", "run", strings.Join(p.Suites, ","), "--out=-", "--label=" + label, "--duration=" + p.Duration.String(), "--load=" + p.Load}
	if p.Peers {
		words = append(words, "--peers")
	}
	if p.Note != "" {
		words = append(words, "--note="+p.Note)
	}
	return append(words, h.Args...)
}
