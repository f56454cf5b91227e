package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// checkTries allows for a connection that fails by chance, and still finds a dead machine quickly.
const checkTries = 3

// machine is one host's way through the plan.
type machine struct {
	*Host
	*fleet

	first    state // as the check found it
	runs     map[string]*result.Run
	failures []string
}

func (m *machine) say(format string, args ...any) {
	m.print(m.Name + ": " + fmt.Sprintf(format, args...))
}

func (m *machine) fail(what string, err error) {
	m.failures = append(m.failures, fmt.Sprintf("%s: %s: %v", m.Name, what, err))
	m.say("FAILED: %s: %v", what, err)
}

// check finds what would go wrong, and changes nothing.
func (m *machine) check(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, m.plan.patience())
	defer cancel()
	ask := func(question func() error) error {
		err := question()
		for try := 1; try < checkTries && errors.Is(err, errNoAnswer); try++ {
			err = question()
		}
		return err
	}
	if err := ask(func() error { _, err := m.ask(ctx, "true"); return err }); err != nil {
		return err
	}
	if err := ask(func() (err error) { m.first, err = m.state(ctx); return err }); err != nil {
		return fmt.Errorf("it does not answer as an appliance: %w", err)
	}
	if m.first.Slot != m.first.NextSlot {
		return errors.New("an update waits for its next boot; restart it first")
	}
	dryRun := append(m.plan.command(m.Host, m.plan.Kernels[0]), "--dry-run")
	if err := ask(func() error { _, err := m.ask(ctx, `exec "$@"`, dryRun...); return err }); err != nil {
		return fmt.Errorf("its rt-bench refuses the run: %w", err)
	}
	return nil
}

// visit measures under each kernel, and leaves the machine on its default one.
func (m *machine) visit(ctx context.Context) {
	// An interrupt does not cut a restart short: only a machine that is up can be brought back.
	regardless := context.WithoutCancel(ctx)
	now, kernels := m.first, m.order()
	for i, kernel := range kernels {
		if ctx.Err() != nil {
			break
		}
		m.say("booting %s (%d of %d)", kernel, i+1, len(kernels))
		bootID, err := m.boot(regardless, now, kernel)
		limit := m.plan.patience()
		if err == nil && ctx.Err() == nil {
			if err = m.measure(ctx, bootID, kernel); ctx.Err() == nil {
				limit = m.plan.BootTimeout // in case the suites have brought it down
			}
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			m.fail("kernel "+kernel, err)
		}
		if now, err = m.look(regardless, limit); err != nil {
			m.fail("given up", fmt.Errorf("%w; any restart returns it to its default kernel, %s", err, m.first.Default))
			return
		}
	}
	if now.Running != now.Default || now.Next != now.Default {
		m.say("booting its default kernel, %s", now.Default)
		if _, err := m.boot(regardless, now, now.Default); err != nil {
			m.fail("not back on its default kernel, "+now.Default, err)
			return
		}
	}
	m.say("finished, and on its default kernel, %s", now.Default)
}

// order puts the default kernel last, which saves a restart.
func (m *machine) order() []string {
	kernels := slices.Clone(m.plan.Kernels)
	if i := slices.Index(kernels, m.first.Default); i >= 0 {
		kernels = append(slices.Delete(kernels, i, i+1), m.first.Default)
	}
	return kernels
}
