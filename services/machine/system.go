package machine

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// USB devices may turn up this long after the system has started.
const deviceWait = 10 * time.Second

func run(name string, args ...string) error {
	_, err := output("", name, args...)
	return err
}

// output runs a program on some input. Its error quotes what the program complained of.
func output(input, name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", name, err, strings.Join(strings.Fields(complaint.String()), " "))
	}
	return strings.TrimSpace(string(out)), nil
}

// properties reads lines of NAME=VALUE.
func properties(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.SplitSeq(text, "\n") {
		name, value, _ := strings.Cut(line, "=")
		found[name] = value
	}
	return found
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}

// writeFile replaces a file durably, making its folder if need be.
func writeFile(path string, content []byte, mode fs.FileMode) error {
	if former, err := os.ReadFile(path); err == nil && bytes.Equal(former, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return errors.Join(renameio.WriteFile(path, content, mode), state.SyncFolder(filepath.Dir(path)))
}

// createOnce is state.CreateOnce in a folder that may be missing.
func createOnce(path string, generate func() []byte) ([]byte, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return state.CreateOnce(path, generate)
}

// awaitDevice repeats a search for hardware until it succeeds or the hardware has had its time.
func awaitDevice[T any](find func() (T, error)) (T, error) {
	for deadline := time.Now().Add(deviceWait); ; time.Sleep(deviceWait / 40) {
		if found, err := find(); err == nil || time.Now().After(deadline) {
			return found, err
		}
	}
}
