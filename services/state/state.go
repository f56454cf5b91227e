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
// One that root has laid out for a group, as the package does, is left open to that group.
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
	case info.Mode().Perm() != 0o700 && !laidOutForGroup(info):
		return os.Chmod(path, 0o700)
	}
	return nil
}

// Shared reports whether the folder is laid out for services that run as users of their own.
func (d Dir) Shared() bool {
	info, err := os.Stat(d.Path(runFolder))
	return err == nil && laidOutForGroup(info)
}

// laidOutForGroup wants more than the setgid bit, which a new folder may have inherited.
func laidOutForGroup(info fs.FileInfo) bool {
	return owner(info) == 0 && info.Mode()&fs.ModeSetgid != 0 && info.Mode().Perm() == FolderMode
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
