// Package remote runs commands on another machine through the user's own ssh, so that their agent, their
// configuration and their known hosts apply.
package remote

import (
	"context"
	"os/exec"
	"strings"
	"syscall"
)

// Host is a machine that SSH reaches.
type Host struct {
	// Destination is "[user@]host", "ssh://[user@]host[:port]" or a name from ssh's configuration.
	Destination string
	// Options are more arguments for ssh, such as "-i", FILE.
	Options []string
}

// Command returns ssh, set to run the program with exactly these arguments. It asks no questions, and refuses a
// host whose key is unknown or has changed.
func (h Host) Command(ctx context.Context, program ...string) *exec.Cmd {
	quoted := make([]string, len(program))
	for i, word := range program {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// ssh keeps the first value that it gets for an option.
	args := append([]string{"-T", "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=yes"}, h.Options...)
	args = append(args, "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15", "-o", "ServerAliveCountMax=8")
	cmd := exec.CommandContext(ctx, "ssh", append(args, "--", h.Destination, strings.Join(quoted, " "))...)
	// In a group of its own it outlives the terminal's Ctrl-C, and can still bring back what was measured.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// QuotePath makes a file's name fit to be the value of an option, where ssh splits at spaces and expands "%".
func QuotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(path) + `"`
}
