package machine

import (
	"cmp"
	"fmt"

	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
	"github.com/sqlbusrt/sqlbusrt/services/machine/settings"
)

// isolate tells the boot loader which CPUs to isolate, since only the kernel's command line can. It asks for a
// restart when that list has changed and is not yet in force, and so never twice in a row.
func (s *setup) isolate() error {
	cpus, err := wantedIsolation(s.settings.Machine.IsolatedCPUs)
	if err != nil || s.running.Trial {
		return err
	}
	wanted := cmp.Or(tuning.FormatCPUs(cpus), settings.None)
	inForce := cmp.Or(tuning.FormatCPUs(tuning.Host().Isolated()), settings.None)
	return boot.ChangeEnv(func(e *boot.Env) {
		s.report.Restarting = e.Isolated != wanted && inForce != wanted
		if e.Isolated = wanted; s.report.Restarting {
			e.Repeat(s.running)
		}
	})
}

func wantedIsolation(setting string) ([]int, error) {
	switch setting {
	case settings.Auto:
		return tuning.Host().IdealIsolation(), nil
	case settings.None:
		return nil, nil
	}
	cpus, err := tuning.ParseCPUs(setting)
	if err := cmp.Or(err, tuning.Host().CheckIsolation(cpus)); err != nil {
		return nil, fmt.Errorf("machine.isolated_cpus: %w", err)
	}
	return cpus, nil
}
