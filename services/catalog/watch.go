package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// checksAtOnce bounds the cost of a refresh. The files of a larger tree take turns.
	checksAtOnce = 256
	// clockStep covers the coarse clock of file times, within which a second change would leave no trace.
	clockStep = 50 * time.Millisecond
)

// watched is a value that is made from files, and made again when they change.
type watched[T any] struct {
	load  func(*watch) (T, error)
	value T

	last, good *watch // of the last load, and of the one that gave the value
	failure    string // of the last load
}

func (w *watched[T]) refresh() (changed bool, err error) {
	if w.load == nil || w.last != nil && !w.last.stale() {
		return false, nil
	}
	w.last = newWatch()
	value, err := w.load(w.last)
	if err != nil {
		if w.failure == err.Error() {
			return false, nil
		}
		w.failure = err.Error()
		return false, err
	}
	changed = w.good == nil || !maps.Equal(w.good.digests, w.last.digests)
	w.value, w.good, w.failure = value, w.last, ""
	return changed, nil
}

// watch reads files, and can tell later whether reading them again might give something else.
type watch struct {
	stamps  map[string]stamp
	paths   []string // the keys of stamps
	next    int
	fresh   bool // a file had only just changed
	digests map[string]uint64
}

// stamp is zero for a file that is not there.
type stamp struct {
	device  uint64
	inode   uint64
	size    int64
	changed unix.Timespec
}

func newWatch() *watch { return &watch{stamps: map[string]stamp{}, digests: map[string]uint64{}} }

func stampOf(path string) stamp {
	var s unix.Stat_t
	if unix.Stat(path, &s) != nil {
		return stamp{}
	}
	return stamp{s.Dev, s.Ino, s.Size, s.Ctim}
}

// note must come before a file or folder is read, so that no change falls between the two.
func (w *watch) note(path string) (exists bool) {
	s, known := w.stamps[path]
	if !known {
		s = stampOf(path)
		w.stamps[path], w.paths = s, append(w.paths, path)
		w.fresh = w.fresh || time.Since(time.Unix(s.changed.Unix())).Abs() < clockStep
	}
	return s != stamp{}
}

func (w *watch) stale() bool {
	if w.fresh {
		return true
	}
	for range min(checksAtOnce, len(w.paths)) {
		w.next = (w.next + 1) % len(w.paths)
		if path := w.paths[w.next]; stampOf(path) != w.stamps[path] {
			return true
		}
	}
	return false
}

func (w *watch) read(path string) (string, error) {
	w.note(path)
	return w.readUnwatched(path)
}

// readUnwatched is for a file that is only ever replaced, which its folder's stamp shows.
func (w *watch) readUnwatched(path string) (string, error) {
	// Reading a pipe or a device might never end.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not an ordinary file", path)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		w.digests[path] = xxhash.Sum64(data)
	}
	data, _, undecodable := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(data), cmp.Or(err, undecodable)
}
