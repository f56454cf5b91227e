package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
	"github.com/sqlbusrt/sqlbusrt/services/service"
)

const (
	// machine-probation.service ends the boot a little later, whatever has become of this process.
	probationLimit = 5 * time.Minute
	checkEvery     = time.Second
	mostRestarts   = 5
	commandLimit   = "25s"
)

// hopeless is a fault that waiting will not mend.
type hopeless struct{ error }

// Probation judges a boot into a newly chosen kernel or an updated slot. When it fails, systemd restarts the machine,
// which then boots what it did before.
func Probation(ctx context.Context) error {
	running, err := boot.Running()
	if err != nil {
		return err
	}
	if !running.Trial {
		if err := await(ctx, reachable); err != nil {
			return err
		}
		return boot.Adopt(running)
	}
	if fault := await(ctx, healthy); fault != nil {
		log, err := output("", "journalctl", "--boot", "--lines=1000")
		return errors.Join(fault, err, boot.NoteFailure(Version(), fault.Error()), os.WriteFile(boot.TrialLog, []byte(log), 0o600))
	}
	if err := boot.Accept(running.Slot); err != nil {
		return err
	}
	// This boot ran on snapshots, so there is nothing to shut down with care.
	return run("systemctl", "--force", "reboot")
}

func await(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(probationLimit); ; {
		err := check()
		if err == nil || errors.As(err, new(hopeless)) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(checkEvery):
		}
	}
}

// reachable means that somebody can log in, and take it from there.
func reachable() error {
	if _, err := ReadReport(); err != nil {
		return errors.New("its setup did not finish")
	}
	// One interface with a link is not proof enough: a server's management controller always offers one.
	if env, err := boot.ReadEnv(); err != nil || CountNICs() < env.NICs() {
		return cmp.Or(err, fmt.Errorf("it has a driver for %d of the %d network interfaces", CountNICs(), env.NICs()))
	}
	if !slices.ContainsFunc(hardware(), func(i net.Interface) bool { return i.Flags&net.FlagRunning != 0 && len(addresses(i)) > 0 }) {
		return errors.New("no network interface has a link and an address")
	}
	if run("systemctl", "is-active", "--quiet", "ssh.service") != nil {
		return errors.New("sshd is not running")
	}
	return nil
}

func healthy() error {
	if report, err := ReadReport(); err == nil && len(report.Problems) > 0 {
		return hopeless{errors.New(strings.Join(report.Problems, "; "))}
	}
	if err := reachable(); err != nil {
		return err
	}
	if env, err := boot.ReadEnv(); err != nil || env.Waived == "" {
		if err := cmp.Or(err, recorderWorks()); err != nil {
			return err
		}
	}
	return logsIn()
}

func recorderWorks() error {
	config, err := configs.Load(configs.Overrides{Config: recorderFile})
	if err != nil {
		return hopeless{err}
	}
	if err := servicesRun(service.Names(config)); err != nil {
		return err
	}
	return recordsAndAnswers(config)
}

func servicesRun(names []string) (fault error) {
	for _, name := range names {
		shown, _ := output("", "systemctl", "show", "--property=NRestarts,ActiveState", "sqlbus-"+name)
		unit := properties(shown)
		if restarts, _ := strconv.Atoi(unit["NRestarts"]); restarts >= mostRestarts {
			return hopeless{fmt.Errorf("its service %s keeps failing", name)}
		}
		if unit["ActiveState"] != "active" {
			fault = fmt.Errorf("its service %s is not ready", name)
		}
	}
	return fault
}

// recordsAndAnswers sends a sample the whole way, into the snapshot of the real database.
func recordsAndAnswers(config *configs.Config) error {
	names, statement, asker := service.Names(config), "SELECT 1", "sql"
	if len(names) == 0 {
		return nil
	}
	if slices.Contains(names, service.Ingest) {
		// A name of its own, so that no table of the user's is in the way.
		topic := fmt.Sprint("trial_", time.Now().UnixNano())
		if _, err := output("value\n1\n", "timeout", commandLimit, "sqlbus", "pub", topic); err != nil {
			return fmt.Errorf("a sample is not recorded: %w", err)
		}
		statement = "SELECT value FROM " + topic
	}
	if slices.Contains(names, service.Query) {
		asker = "query"
	}
	answer, err := output("", "timeout", commandLimit, "sqlbus", asker, "--format=csv", statement)
	if err != nil || !strings.HasSuffix(answer, "\n1") {
		return errors.Join(errors.New("a query does not get its answer"), err)
	}
	return nil
}
