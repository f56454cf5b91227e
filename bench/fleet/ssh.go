package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

const (
	// sshFailed is the status with which ssh tells its own failure from the command's.
	sshFailed = 255
	// answerLimit ends a question that a restart has left hanging.
	answerLimit = 2 * time.Minute
	// pipeLimit is for a ProxyCommand that outlives its ssh.
	pipeLimit = time.Second
)

var (
	errNoAnswer = errors.New("no answer")
	errHostKey  = errors.New("its host key is not trusted")
)

// ask runs a short script, and returns what it printed.
func (h *Host) ask(ctx context.Context, script string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	cmd := h.remote.Command(ctx, append([]string{"sh", "-ec", script, "sh"}, args...)...)
	var said bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &said, pipeLimit
	output, err := cmd.Output()
	if err != nil && ctx.Err() != nil {
		return nil, errNoAnswer
	}
	return output, h.explain(err, said.String())
}

// explain turns the end of an ssh, and its messages, into the cause and the remedy.
func (h *Host) explain(err error, said string) error {
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return err
	}
	said = strings.TrimSpace(said)
	last := said[strings.LastIndexByte(said, '\n')+1:]
	switch {
	case last == "" && exit.ExitCode() != sshFailed:
		return err
	case exit.ExitCode() != sshFailed:
		return errors.New(last)
	case strings.Contains(said, "Host key verification failed"):
		return fmt.Errorf("%w: %s", errHostKey, h.keyRemedy(said))
	case strings.Contains(last, "Permission denied ("):
		return fmt.Errorf("%s Log in as root, with a key that is in the machine's ssh_keys and that needs no passphrase or is in your agent", last)
	case last == "":
		last = "the connection ended"
	}
	return fmt.Errorf("%w: %s", errNoAnswer, last)
}

func (h *Host) keyRemedy(said string) string {
	const pin = `set host_key to the "Host key" line of the machine's screen`
	switch {
	case h.HostKey != "":
		return "it is not the one in host_key. If the machine was flashed anew, " + pin
	case strings.Contains(said, "has changed"):
		return "it has changed. If the machine was flashed anew, take the old key out of the known hosts with `ssh-keygen -R`, or " + pin
	}
	return "it is unknown. Log in once with ssh and compare the fingerprint, or " + pin
}
