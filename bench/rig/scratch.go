package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const (
	scratchPrefix = "rt-bench-scratch-"
	scratchClaim  = "rt-bench"
)

// Scratch is a folder that lasts for one run.
type Scratch struct {
	Path string
	// Free is the room that its disk had at the start.
	Free int64

	claim *state.Claim
}

// newScratch prefers the user's cache to /tmp, which is often in memory, where fsync costs nothing.
func newScratch(parent string) (s *Scratch, err error) {
	if parent == "" {
		if parent, err = os.UserCacheDir(); err != nil || os.MkdirAll(parent, 0o700) != nil || unix.Access(parent, unix.W_OK) != nil {
			parent = os.TempDir()
		}
	}
	if parent, err = filepath.Abs(parent); err != nil {
		return nil, err
	}
	removeAbandoned(parent)
	s = new(Scratch)
	if s.Path, err = os.MkdirTemp(parent, scratchPrefix); err != nil {
		return nil, fmt.Errorf("the scratch folder: %w; name another place with --scratch", err)
	}
	dir, err := state.Open(s.Path)
	if err == nil {
		s.claim, err = dir.Claim(scratchClaim)
	}
	if err == nil {
		// Only a folder that has been claimed can be taken for abandoned.
		err = os.WriteFile(filepath.Join(s.Path, scratchClaim), nil, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.Path))
	}
	s.Free = s.free()
	return s, nil
}

// removeAbandoned clears up after this user's runs that were killed.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent) // making the new folder will say what is wrong
	for _, entry := range entries {
		path := filepath.Join(parent, entry.Name())
		var info unix.Stat_t
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) ||
			unix.Lstat(filepath.Join(path, scratchClaim), &info) != nil || int(info.Uid) != os.Geteuid() {
			continue
		}
		if running, err := state.Dir(path).Holder(scratchClaim, nil); err == nil && !running {
			_ = os.RemoveAll(path) // the next run tries again
		}
	}
}

func (s *Scratch) free() int64 {
	var disk unix.Statfs_t
	if unix.Statfs(s.Path, &disk) != nil {
		return 0
	}
	return int64(disk.Bavail) * disk.Bsize
}

// CheckRoom fails once three quarters of the free room is gone, since a real recorder may need the rest.
func (s *Scratch) CheckRoom() error {
	if s.free() < s.Free/4 {
		return fmt.Errorf("the disk of %s is filling up: measure for less time, or name another with --scratch", filepath.Dir(s.Path))
	}
	return nil
}

func (s *Scratch) remove() error { return errors.Join(os.RemoveAll(s.Path), s.claim.Close()) }
