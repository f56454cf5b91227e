package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// ErrClaimed means that somebody else holds the claim.
var ErrClaimed = errors.New("already running")

// Two bytes of the lock file are locked separately, so that a dead holder's description is never taken
// for its successor's.
const (
	claimedByte = iota
	publishedByte
)

// Claim is the exclusive right to a name in the state folder. It ends with Close or with the process.
// Keep it reachable: the garbage collector closes a forgotten one.
type Claim struct {
	lock        *os.File
	description string
}

// Claim takes the lock run/NAME.lock, or fails at once with ErrClaimed.
func (d Dir) Claim(name string) (*Claim, error) {
	lock, err := os.OpenFile(d.lockPath(name), os.O_RDWR|os.O_CREATE, FileMode)
	if err != nil {
		return nil, err
	}
	if _, err := lockByte(lock, unix.F_OFD_SETLK, claimedByte); err != nil {
		_ = lock.Close()
		if errors.Is(err, unix.EAGAIN) {
			err = ErrClaimed
		}
		return nil, fmt.Errorf("%s in %s: %w", name, d, err)
	}
	return &Claim{lock: lock, description: d.descriptionPath(name)}, nil
}

// Publish stores v as JSON for Holder to read, in place of what it stored before.
func (c *Claim) Publish(v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	err = place(c.description, FileMode, text, func(draft *os.File) error { return os.Rename(draft.Name(), c.description) })
	if err != nil {
		return err
	}
	_, err = lockByte(c.lock, unix.F_OFD_SETLK, publishedByte)
	return err
}

// Close gives the claim up.
func (c *Claim) Close() error {
	// Closing alone is not enough while a child between fork and exec shares the descriptor.
	err := unix.FcntlFlock(c.lock.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	return errors.Join(err, c.lock.Close())
}

// Holder reports whether NAME is claimed, and decodes into v what the holder published. It leaves v
// alone when v is nil or nothing is published yet. It takes no lock, so it never makes a Claim fail.
func (d Dir) Holder(name string, v any) (running bool, err error) {
	lock, err := os.Open(d.lockPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer lock.Close()
	published, err := lockByte(lock, unix.F_OFD_GETLK, publishedByte)
	if err != nil {
		return false, err
	}
	if !published || v == nil {
		return lockByte(lock, unix.F_OFD_GETLK, claimedByte)
	}
	text, err := os.ReadFile(d.descriptionPath(name))
	if err != nil {
		return true, err
	}
	return true, json.Unmarshal(text, v)
}

// lockByte takes or probes the lock on one byte and reports whether it is held.
func lockByte(file *os.File, command int, offset int64) (held bool, err error) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}
	if err := unix.FcntlFlock(file.Fd(), command, &lock); err != nil {
		return false, err
	}
	return lock.Type != unix.F_UNLCK, nil
}

func (d Dir) lockPath(name string) string        { return d.Path(runFolder, name+".lock") }
func (d Dir) descriptionPath(name string) string { return d.Path(runFolder, name+".json") }
