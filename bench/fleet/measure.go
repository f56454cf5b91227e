package fleet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// untilHangUp ends a command with SIGTERM when its input ends. Without a terminal, sshd would leave it running
// whatever became of the connection.
const untilHangUp = `exec 3<&0; (read -r _ <&3 || kill $$) >/dev/null 2>&1 & exec "$@" 3<&- </dev/null`

// measure runs the suites in the given boot, and saves whatever comes back.
func (m *machine) measure(ctx context.Context, bootID, kernel string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, m.plan.RunTimeout, fmt.Errorf("not done within the run_timeout of %v", m.plan.RunTimeout))
	defer cancel()
	script := []string{"sh", "-ec", inBoot + untilHangUp, "sh", bootID}
	cmd := m.remote.Command(ctx, append(script, m.plan.command(m.Host, kernel)...)...)
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	var output bytes.Buffer
	progress := &lines{each: func(line string) { m.say("%s: %s", kernel, line) }}
	cmd.Stdout, cmd.Stderr = &output, progress
	cmd.Cancel, cmd.WaitDelay = input.Close, m.plan.patience()
	if err = cmd.Run(); err != nil {
		err = cmp.Or(context.Cause(ctx), m.explain(err, progress.tail()))
	}
	// A login script may have printed something first.
	content := output.Bytes()[max(bytes.Index(output.Bytes(), []byte(`{"format"`)), 0):]
	run, damage := result.Decode(bytes.NewReader(content))
	if damage != nil {
		return cmp.Or(err, fmt.Errorf("what came back is no result: %w", damage))
	}
	m.runs[kernel] = run
	return cmp.Or(m.save(kernel, content), err)
}

func (m *machine) save(kernel string, content []byte) error {
	path := filepath.Join(m.folder, m.Name+"-"+kernel+".json")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	m.say("%s: saved %s", kernel, path)
	return nil
}

// patience is how long a machine that is up may take over anything but its suites.
func (p *Plan) patience() time.Duration { return min(p.BootTimeout, answerLimit) }

// lines passes on a command's messages line by line, and remembers the last few.
type lines struct {
	each    func(string)
	partial string
	recent  []string
}

func (l *lines) Write(b []byte) (int, error) {
	const remembered = 4
	all := strings.Split(l.partial+string(b), "\n")
	l.partial = all[len(all)-1]
	for _, line := range all[:len(all)-1] {
		if line = strings.TrimSpace(line); line != "" {
			l.each(line)
			l.recent = append(l.recent[max(len(l.recent)-remembered, 0):], line)
		}
	}
	return len(b), nil
}

func (l *lines) tail() string { return strings.Join(l.recent, "\n") + "\n" + l.partial }
