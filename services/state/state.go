// Package state is the state folder: where the services keep their data, find each other's sockets and
// make sure that only one of each runs.
package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	runFolder    = "run"
	secretFolder = "secrets"
)

// Dir is the absolute path of a state folder.
type Dir string

// Open makes the state folder if it is missing. One that exists keeps its permissions, since it may be
// a user's home or /tmp; whatever is confidential goes into a Private subfolder.
func Open(path string) (Dir, error) {
	if path == "" {
		return "", errors.New("state folder: the path is empty")
	}
	abs, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(abs, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("state folder: %w", err)
	}
	if _, err := Dir(abs).Private(runFolder); err != nil {
		return "", err
	}
	return Dir(abs), nil
}

// Path joins elem to the folder's path.
func (d Dir) Path(elem ...string) string {
	return filepath.Join(append([]string{string(d)}, elem...)...)
}

// Private returns the path of a subfolder that only its owner can enter, creating or tightening it.
func (d Dir) Private(name string) (string, error) {
	path := d.Path(name)
	if err := d.makePrivate(path); err != nil {
		return "", fmt.Errorf("state folder: %w", err)
	}
	return path, nil
}

func (d Dir) makePrivate(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	parent, err := os.Stat(string(d))
	if err != nil {
		return err
	}
	// In a folder that all can write, a stranger may have put the entry there first.
	entry, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if uid := owner(entry); uid != os.Geteuid() && uid != owner(parent) {
		return fmt.Errorf("%s belongs to another user (uid %d); remove it or choose another folder", path, uid)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", path)
	case info.Mode().Perm() != 0o700:
		return os.Chmod(path, 0o700)
	}
	return nil
}

func owner(info fs.FileInfo) int {
	return int(info.Sys().(*syscall.Stat_t).Uid)
}

// Secret returns the content of secrets/NAME, which it first fills from generate if it is missing.
func (d Dir) Secret(name string, generate func() []byte) ([]byte, error) {
	folder, err := d.Private(secretFolder)
	if err != nil {
		return nil, err
	}
	return CreateOnce(filepath.Join(folder, name), generate)
}

// CreateOnce returns a file's content, having first made it, private and durable, if it was missing.
// Processes that race to create it all get the same content.
func CreateOnce(path string, generate func() []byte) ([]byte, error) {
	if content, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	err := place(path, generate(), func(draft *os.File) error {
		if err := draft.Sync(); err != nil {
			return err
		}
		if err := os.Link(draft.Name(), path); err != nil {
			return err
		}
		return SyncFolder(filepath.Dir(path))
	})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(path)
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// place writes content to a private draft beside path and lets install give it its name, so that
// readers see all of it or nothing.
func place(path string, content []byte, install func(draft *os.File) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if _, err := draft.Write(content); err != nil {
		return err
	}
	return install(draft)
}
