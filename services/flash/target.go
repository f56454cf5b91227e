package flash

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// target is a whole disk, or a regular file that stands for one. An empty file grows to the image's size.
type target struct {
	*os.File
	model  string
	size   int64
	isDisk bool
}

func (s system) open(path, image string, need int64) (*target, error) {
	t := &target{model: "a file"}
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	switch kind := stat.Mode & unix.S_IFMT; {
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("does not exist; `lsblk` lists the disks")
	case err != nil:
		err = fmt.Errorf("cannot be reached: %w", err)
	case sameFile(path, image):
		err = errImageItself
	case kind == unix.S_IFBLK:
		t.isDisk = true
		t.model, err = s.checkDisk(fmt.Sprintf("%d:%d", unix.Major(stat.Rdev), unix.Minor(stat.Rdev)), image)
	case kind == unix.S_IFREG:
		err = s.checkFile(path)
	default:
		err = errors.New("is neither a disk nor a regular file; `lsblk` lists the disks")
	}
	if err == nil {
		err = t.claim(path, need)
	}
	if err != nil {
		t.Close()
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return t, nil
}

// claim keeps a disk from being mounted, and also catches users that this mount namespace does not show.
func (t *target) claim(path string, need int64) (err error) {
	flags := os.O_RDWR
	if t.isDisk {
		flags |= unix.O_EXCL
	}
	if t.File, err = os.OpenFile(path, flags, 0); err == nil {
		// QEMU takes this kind of lock. A file system without locks is no reason to refuse.
		if errors.Is(unix.FcntlFlock(t.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}), unix.EAGAIN) {
			err = unix.EBUSY
		} else {
			t.size, err = t.Seek(0, io.SeekEnd)
		}
	}
	switch {
	case errors.Is(err, unix.EBUSY), errors.Is(err, unix.ETXTBSY):
		return errors.New("is in use by the kernel or another program")
	case errors.Is(err, fs.ErrPermission) && t.isDisk:
		return errors.New("cannot be written by this user: use sudo")
	case err != nil:
		return fmt.Errorf("cannot be written: %w", errors.Unwrap(err))
	case t.size < need && (t.isDisk || t.size > 0):
		return fmt.Errorf("is too small: it has %s bytes, and the image needs %s", humanize.Comma(t.size), humanize.Comma(need))
	}
	return nil
}

// checkRoom fails if a sparse file's file system cannot take this many bytes in it.
func (t *target) checkRoom(data int64) error {
	var file unix.Stat_t
	var volume unix.Statfs_t
	if t.isDisk || unix.Fstat(int(t.Fd()), &file) != nil || unix.Fstatfs(int(t.Fd()), &volume) != nil || volume.Blocks == 0 {
		return nil
	}
	if room := volume.Bavail*uint64(volume.Bsize) + uint64(file.Blocks)*512; room < uint64(data) {
		return fmt.Errorf("%s needs %s, and its file system has room for %s", t.Name(), humanize.IBytes(uint64(data)), humanize.IBytes(room))
	}
	return nil
}

func (t *target) dropCache() error {
	if err := t.Sync(); err != nil {
		return err
	}
	return os.NewSyscallError("fadvise", unix.Fadvise(int(t.Fd()), 0, 0, unix.FADV_DONTNEED))
}

// uncached makes reads come from the disk. Where a file system has no O_DIRECT, the dropped cache has to do.
func (t *target) uncached(read func() error) error {
	if err := t.dropCache(); err != nil {
		return err
	}
	if _, err := unix.FcntlInt(t.Fd(), unix.F_SETFL, unix.O_DIRECT); err != nil {
		return read()
	}
	readErr := read()
	_, err := unix.FcntlInt(t.Fd(), unix.F_SETFL, 0)
	return errors.Join(readErr, err)
}

func (t *target) rereadTable() (err error) {
	if !t.isDisk {
		return nil
	}
	for range 10 {
		// udev may have an old partition open for a moment.
		if err = unix.IoctlSetInt(int(t.Fd()), unix.BLKRRPART, 0); !errors.Is(err, unix.EBUSY) {
			break
		}
		time.Sleep(200 * time.Millisecond)
	}
	if errors.Is(err, unix.EINVAL) { // the kernel makes no partitions on this kind of device
		return nil
	}
	return err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
