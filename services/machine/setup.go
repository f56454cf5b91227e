// Package machine is what runs the appliance: it applies the settings file at boot, keeps the screen up to date,
// and judges a boot that is on probation.
//
//	boot disk ─▶ /data ─▶ settings ─▶ isolation ─▶ identity ─▶ network ─▶ clock ─▶ recorder
//
// A step that fails becomes a problem on the screen and the others go on, so that the machine stays reachable.
package machine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
	"github.com/sqlbusrt/sqlbusrt/services/machine/settings"
)

const (
	runFolder    = "/run/sqlbus"
	dataFolder   = "/data"
	configFolder = "/config"
	// SettingsFile is on the FAT partition.
	SettingsFile = configFolder + "/" + diskimage.ConfigFile
)

type setup struct {
	running boot.Current
	disk    boot.Disk
	// keep is where the machine's secrets last: on /data, or without that until the next boot.
	keep     string
	settings *settings.Settings
	report   Report
}

// Setup applies the settings file. It runs once, before the network and the services start.
func Setup(context.Context) error {
	running, err := boot.Running()
	if err != nil {
		return err
	}
	s := &setup{running: running, keep: runFolder + "/machine"}
	if err := os.MkdirAll(runFolder, 0o755); err != nil {
		return err
	}
	hasData := s.step("boot disk", s.prepareDisk) && s.step("data partition", s.mountData)
	s.step("settings", s.loadSettings)
	s.step("serial console", s.chooseConsoles)
	if s.step("isolated CPUs", s.isolate) && s.report.Restarting {
		return errors.Join(s.report.save(), run("systemctl", "--force", "reboot"))
	}
	s.step("host name", s.name)
	s.step("SSH", s.admit)
	s.step("network", s.configureNetwork)
	s.step("clock", s.syncClock)
	s.step("bus", s.chooseBusInterface)
	s.step("recorder", func() error {
		c := s.settings.Recorder
		return errors.Join(dropMissingCPUs(&c.RT), dropBadTypes(&c.Record), stageTypes(&c.Record))
	})
	if s.step("recorder", s.configureRecorder) && hasData && s.step("recorder", s.mountState) {
		s.report.Recording = s.step("recorder", startRecorder)
	}
	return s.report.save()
}

func (s *setup) step(name string, do func() error) (ok bool) {
	err := do()
	if err != nil {
		slog.Error("setup", "step", name, "error", err)
		s.report.Problems = append(s.report.Problems, fmt.Sprintf("%s: %v", name, err))
	}
	return err == nil
}

// loadSettings always leaves settings to go on with: after a mistake the last good ones, or else the defaults.
func (s *setup) loadSettings() error {
	lastGood := s.keep + "/settings.toml"
	content, mistake := readSettings()
	if mistake == nil {
		if s.settings, mistake = settings.Parse(SettingsFile, content); mistake == nil {
			return writeFile(lastGood, content, 0o600)
		}
	}
	instead := "the last good settings"
	former, err := os.ReadFile(lastGood)
	if err == nil {
		s.settings, err = settings.Parse(SettingsFile, former)
	}
	if err != nil {
		instead = "the defaults"
		s.settings, _ = settings.Parse(SettingsFile, nil) // an empty file is valid
	}
	keys := slices.Concat(s.settings.Machine.SSHKeys, settings.SalvageKeys(content))
	s.settings.Machine.SSHKeys = slices.Compact(slices.Sorted(slices.Values(keys)))
	return fmt.Errorf("%w\nThe machine uses %s instead, with the SSH keys that it could read", mistake, instead)
}

func readSettings() ([]byte, error) {
	// Notepad adds this to a name, and Windows then hides it.
	if content, err := settings.Read(SettingsFile + ".txt"); err == nil {
		return content, fmt.Errorf("%s.txt: an editor added .txt to the name; rename the file to %s", SettingsFile, diskimage.ConfigFile)
	}
	return settings.Read(SettingsFile)
}
