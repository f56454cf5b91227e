package flash

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

// window is how far writing runs ahead of the disk, so that the bar is true and Ctrl-C is prompt.
const window = 16 * diskimage.BlockSize

// write removes the old partition table first and adds the new one last, so that half an image never boots.
func (j *Job) write(ctx context.Context, progress diskimage.Visit) error {
	if _, err := j.image.Seek(0, io.SeekStart); err != nil {
		return err
	}
	r, err := diskimage.Open(j.image)
	if err != nil {
		return err
	}
	if r.Manifest != j.Manifest {
		return errors.New("the image changed after it was checked")
	}
	if err := j.target.wipeTables(j.Manifest.ImageSize); err != nil {
		return err
	}
	var table []byte
	w := writer{disk: j.target}
	err = r.Walk(ctx, func(offset int64, block []byte) error {
		if offset == 0 {
			table, block = slices.Clone(block), nil
		}
		return errors.Join(w.put(offset, block), progress(offset, block))
	})
	if err != nil {
		return err
	}
	if err := errors.Join(w.zeroUpTo(j.Manifest.ImageSize), j.target.Sync()); err != nil {
		return err
	}
	if _, err := j.target.WriteAt(table, 0); err != nil {
		return err
	}
	return j.target.Sync()
}

// wipeTables clears the first and the last block. The last holds the backup GPT, from which firmware would
// restore the old partitions, and some kinds of RAID label.
func (t *target) wipeTables(imageSize int64) error {
	if t.size == 0 {
		return t.Truncate(imageSize)
	}
	for _, offset := range []int64{0, t.size - diskimage.BlockSize} {
		if err := diskimage.Zero(t.File, offset, diskimage.BlockSize); err != nil {
			return err
		}
	}
	return t.Sync()
}

// writer takes blocks in order, and clears each run of zeros with one request a window.
type writer struct {
	disk *target
	done int64
}

func (w *writer) put(offset int64, block []byte) error {
	end := offset + diskimage.BlockSize
	if block != nil {
		if err := w.zeroUpTo(offset); err != nil {
			return err
		}
		if _, err := w.disk.WriteAt(block, offset); err != nil {
			return err
		}
		w.done = end
	}
	if end%window != 0 {
		return nil
	}
	if err := w.zeroUpTo(end); err != nil {
		return err
	}
	// This waits for the window before and starts this one. A write error is reported only once, so it counts here.
	err := unix.SyncFileRange(int(w.disk.Fd()), 0, end, unix.SYNC_FILE_RANGE_WAIT_BEFORE|unix.SYNC_FILE_RANGE_WRITE)
	if errors.Is(err, unix.ENOSYS) {
		return nil
	}
	return os.NewSyscallError("write", err)
}

func (w *writer) zeroUpTo(end int64) error {
	start := w.done
	w.done = end
	return diskimage.Zero(w.disk.File, start, end-start)
}
