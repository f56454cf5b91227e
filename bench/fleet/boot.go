package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	// stateScript ends with four lines, whatever a login script prints before them.
	stateScript = `sqlbus boot --format jsonl
sysctl -n kernel.random.boot_id
systemctl is-system-running || true
systemctl is-active machine-probation.service || true`
	// inBoot starts a script that is meant for the boot in $1, and so can be sent twice.
	inBoot = `test "$(sysctl -n kernel.random.boot_id)" = "$1" || { echo it has restarted by itself >&2; exit 1; }; shift; `

	longestPause = 3 * time.Second
)

// state is how an appliance runs.
type state struct {
	Running  string `json:"running"`
	Next     string `json:"next"`
	Default  string `json:"default"`
	Slot     string `json:"slot"`
	NextSlot string `json:"next_slot"`

	bootID, system, probation string
}

func (h *Host) state(ctx context.Context) (s state, err error) {
	output, err := h.ask(ctx, stateScript)
	if err != nil {
		return s, err
	}
	lines := strings.Split(string(bytes.TrimSpace(output)), "\n")
	if lines = lines[max(len(lines)-4, 0):]; len(lines) < 4 || json.Unmarshal([]byte(lines[0]), &s) != nil || s.Default == "" {
		return s, fmt.Errorf("it answered %.200q", output)
	}
	s.bootID, s.system, s.probation = lines[1], lines[2], lines[3]
	return s, nil
}

// settled fails while services still start, which would disturb the figures, or the machine may yet fall back.
func (s state) settled() error {
	switch {
	case s.system != "running" && s.system != "degraded":
		return fmt.Errorf("its system is %s", s.system)
	case s.probation != "inactive":
		return fmt.Errorf("its machine-probation.service is %s", s.probation)
	}
	return nil
}

// retry tries until it succeeds, the host key is refused, or the time is up. It then returns the last cause.
func retry(ctx context.Context, limit time.Duration, try func(context.Context) error) (cause error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := try(ctx)
		if err == nil || errors.Is(err, errHostKey) {
			return err
		}
		// A try that the limit cut short says less than the one before it.
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		select {
		case <-ctx.Done():
			return cause
		case <-time.After(pause):
		}
	}
}

// look returns the state as soon as the machine answers.
func (m *machine) look(ctx context.Context, limit time.Duration) (s state, err error) {
	err = retry(ctx, limit, func(ctx context.Context) (err error) {
		s, err = m.state(ctx)
		return err
	})
	return s, err
}

// boot restarts the machine into a kernel, for one boot, and returns that boot's id once it has settled.
func (m *machine) boot(ctx context.Context, from state, kernel string) (string, error) {
	request := func(ctx context.Context) error {
		_, err := m.ask(ctx, inBoot+`sqlbus boot "$1" --once --reboot`, from.bootID, kernel)
		return err
	}
	// A connection that broke may or may not have carried the request.
	unsure := request(ctx)
	if unsure != nil && !errors.Is(unsure, errNoAnswer) {
		return "", unsure
	}
	var now state
	err := retry(ctx, m.plan.BootTimeout, func(ctx context.Context) (err error) {
		switch now, err = m.state(ctx); {
		case err != nil:
			return err
		case now.bootID != from.bootID:
			return now.settled()
		case unsure != nil:
			unsure = request(ctx)
		}
		return errors.New("it has not restarted")
	})
	switch {
	case errors.Is(err, errHostKey):
		return "", err
	case err != nil:
		return "", fmt.Errorf("not ready within the boot_timeout of %v: %w", m.plan.BootTimeout, err)
	case now.Running != kernel:
		return "", fmt.Errorf("that kernel did not come up, and the machine fell back to %s", now.Running)
	}
	return now.bootID, nil
}
