package rig

import (
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sqlbusrt/sqlbusrt/bench/worker"
)

// KeyFile is the site key's name in a state folder.
const KeyFile = "site.key"

// Settings are a table of the configuration.
type Settings = map[string]any

// WriteConfig makes dir a state folder whose bus reaches the task's two addresses and nothing else.
func WriteConfig(dir string, task *worker.Task, more Settings) error {
	bus := Settings{"domain": task.Domain, "interface": task.Interface, "multicast": false, "node": "rt-bench"}
	if task.Interface != "" {
		bus["peers"] = []string{task.Other.String()}
		bus["allow"] = []string{task.Self.String() + "/32", task.Other.String() + "/32"}
	}
	config := Settings{"bus": bus}
	maps.Copy(config, more)
	text, err := toml.Marshal(config)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "sqlbus.toml"), text, 0o600)
}

// ForgetEnvironment drops the variables that would lead this process, or its children, to the user's bus.
func ForgetEnvironment() {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "SQLBUS_") {
			_ = os.Unsetenv(name) // it never fails
		}
	}
}
