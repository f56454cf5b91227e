package configs

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
)

const (
	envDir       = "SQLBUS_DIR"
	envConfig    = "SQLBUS_CONFIG"
	envInterface = "SQLBUS_INTERFACE"
	envDomain    = "SQLBUS_DOMAIN"
	envKeyFile   = "SQLBUS_KEY_FILE"
	envROSDomain = "ROS_DOMAIN_ID"

	// homelessDir is the state folder of a user with no home.
	homelessDir = "/var/lib/sqlbus"
)

// systemFile configures the packaged services.
var systemFile = "/etc/sqlbus/sqlbus.toml"

// Overrides are the settings given as flags. A zero field overrides nothing.
type Overrides struct {
	Dir, Config, Interface string
	Domain                 *int
}

// Load applies, in this order, the defaults, ROS_DOMAIN_ID, the file, the SQLBUS_* variables and o. It creates nothing.
// The file is o.Config, or else SQLBUS_CONFIG, or else sqlbus.toml in the state folder if there is one.
// Failing those, and with no folder named, it is /etc/sqlbus/sqlbus.toml for a user who can read that.
func Load(o Overrides) (*Config, error) {
	c, known, err := defaults("")
	if err != nil {
		return nil, err
	}
	if o.Domain == nil && os.Getenv(envDomain) == "" {
		if err := c.Bus.domainFrom(envROSDomain); err != nil {
			return nil, err
		}
	}
	dir := cmp.Or(o.Dir, os.Getenv(envDir))
	if c.File = cmp.Or(o.Config, os.Getenv(envConfig)); c.File == "" {
		c.File = fileIn(cmp.Or(dir, defaultDir()))
	}
	if c.File == "" && dir == "" && canRead(systemFile) {
		c.File = systemFile
	}
	if c.File != "" {
		if err := c.readFile(known); err != nil {
			return nil, err
		}
	}
	c.Dir = cmp.Or(dir, c.Dir, defaultDir())
	c.KeyFile = cmp.Or(os.Getenv(envKeyFile), c.KeyFile, filepath.Join(c.Dir, "site.key"))
	if err := makeAbsolute(&c.Dir, &c.KeyFile); err != nil {
		return nil, err
	}
	if err := c.Bus.override(o); err != nil {
		return nil, err
	}
	if err := c.Bus.checkReach(); err != nil {
		return nil, fmt.Errorf("%s: %w", c.File, err)
	}
	return c, nil
}

// Environ returns the variables with which a child process loads the same settings. An empty one is there to
// cancel a value that the child would inherit.
func (c *Config) Environ() []string {
	return []string{
		envDir + "=" + c.Dir,
		envConfig + "=" + c.File,
		envInterface + "=" + c.Bus.Interface,
		envDomain + "=" + strconv.Itoa(c.Bus.Domain),
		envKeyFile + "=" + c.KeyFile,
	}
}

func (b *Bus) override(o Overrides) (err error) {
	b.Interface = cmp.Or(o.Interface, os.Getenv(envInterface), b.Interface)
	if b.Node == "" {
		if b.Node, err = os.Hostname(); err != nil {
			return fmt.Errorf("bus.node is not set, and the host has no name: %w", err)
		}
	}
	if o.Domain != nil {
		b.Domain = *o.Domain
		return checkDomain("--domain", b.Domain)
	}
	return b.domainFrom(envDomain)
}

func (b *Bus) domainFrom(variable string) (err error) {
	text := os.Getenv(variable)
	if text == "" {
		return nil
	}
	if b.Domain, err = strconv.Atoi(text); err != nil {
		return fmt.Errorf("%s: %q is not a number from 0 to %d", variable, text, maxDomain)
	}
	return checkDomain(variable, b.Domain)
}

// fileIn returns the state folder's file, or nothing if it has none or is closed to this user.
func fileIn(dir string) string {
	file := filepath.Join(dir, "sqlbus.toml")
	if _, err := os.Lstat(file); err != nil {
		return ""
	}
	return file
}

func canRead(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}

func defaultDir() string {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "sqlbus")
	}
	if home := homeDir(); home != "" {
		return filepath.Join(home, ".local", "state", "sqlbus")
	}
	return homelessDir
}

// homeDir also serves programs that cron or systemd started without HOME.
func homeDir() string {
	if home := os.Getenv("HOME"); home != "" {
		return home
	}
	if u, err := user.Current(); err == nil {
		return u.HomeDir
	}
	return ""
}

func makeAbsolute(paths ...*string) error {
	for _, p := range paths {
		absolute, err := filepath.Abs(*p)
		if err != nil {
			return fmt.Errorf("locate %s: %w", *p, err)
		}
		*p = absolute
	}
	return nil
}
