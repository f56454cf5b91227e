package machine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
	"github.com/sqlbusrt/sqlbusrt/services/machine/settings"
)

// CheckSettings reports what the next boot would find wrong in the settings file.
func CheckSettings() error {
	content, err := readSettings()
	if err != nil {
		return err
	}
	next, err := settings.Parse(SettingsFile, content)
	if err != nil {
		return err
	}
	_, networkErr := networkFiles(next.Networks, findInterface)
	_, cpuErr := wantedIsolation(next.Machine.IsolatedCPUs)
	errs := []error{networkErr, cpuErr, dropMissingCPUs(&next.Recorder.RT), dropBadTypes(&next.Recorder.Record)}
	if len(next.Machine.SSHKeys) == 0 {
		errs = append(errs, errors.New("machine.ssh_keys is empty, so after the next boot nobody could log in"))
	}
	for _, selector := range slices.Compact([]string{next.Recorder.Bus.Interface, next.Clock.Interface}) {
		if selector != "" {
			_, err := findInterface(selector)
			errs = append(errs, err)
		}
	}
	if next.Machine.DataDisk != "" {
		_, err := isBlank(next.Machine.DataDisk)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// dropMissingCPUs gives a service its default CPU if the settings name one that it could not start on.
func dropMissingCPUs(c *configs.RT) (errs error) {
	online := tuning.Host().Online()
	for _, service := range []*configs.RTService{&c.Ingest, &c.Journal, &c.Query, &c.Insert} {
		if slices.ContainsFunc(service.CPUs, func(cpu int) bool { return !slices.Contains(online, cpu) }) {
			errs = errors.Join(errs, fmt.Errorf("[rt] names CPUs %s, and this machine has %s", tuning.FormatCPUs(service.CPUs), tuning.FormatCPUs(online)))
			service.CPUs = nil
		}
	}
	return errs
}
