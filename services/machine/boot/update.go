package boot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

// A trial boot keeps nothing on the data partition, so it reports here.
const (
	failureFile = espFolder + "/update-failure.txt"
	// TrialLog is the system log of the last update that failed.
	TrialLog = espFolder + "/update.log"
)

// Update is an image, and what its trial has to show.
type Update struct {
	Image *diskimage.Reader
	// NICs is how many network interfaces it has to find.
	NICs int
	// WaiveRecorder accepts it without a working recorder.
	WaiveRecorder bool
}

// Install writes the image's root to the slot that is not running, and has the next boot try it.
// Every byte that is written also goes to progress.
func (u Update) Install(ctx context.Context, running Current, progress io.Writer) error {
	image := u.Image
	disk, err := FindDisk()
	if err != nil {
		return err
	}
	spare := running.Slot.Other()
	device, err := os.OpenFile(disk.Partitions[spare.Partition()], os.O_RDWR|os.O_EXCL, 0)
	if errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("slot %s is mounted, or another update is writing it", spare)
	} else if err != nil {
		return err
	}
	defer device.Close()
	if room, err := device.Seek(0, io.SeekEnd); err != nil || room < image.Manifest.RootSize {
		return cmp.Or(err, errors.New("the image's system is larger than this machine's slots"))
	}
	// From here until the read-back, no boot may lead to the spare slot.
	if err := ChangeEnv(func(e *Env) { e.Slot, e.Trial, e.Previous = running.Slot, "", "" }); err != nil {
		return err
	}
	if err := forgetFailure(); err != nil {
		return err
	}
	if err := writeRoot(ctx, device, image, progress); err != nil {
		return fmt.Errorf("%w; the machine stays as it is", err)
	}
	// A system that never gets far enough to say why it failed leaves this behind.
	if err := NoteFailure(image.Manifest.Version, "it did not start"); err != nil {
		return err
	}
	return ChangeEnv(func(e *Env) {
		e.expectNICs(u.NICs)
		if e.Trial, e.Waived = spare, ""; u.WaiveRecorder {
			e.Waived = "recorder"
		}
	})
}

func writeRoot(ctx context.Context, device *os.File, image *diskimage.Reader, progress io.Writer) error {
	if err := image.CopyRoot(ctx, io.MultiWriter(io.NewOffsetWriter(device, 0), progress)); err != nil {
		return err
	}
	if err := errors.Join(device.Sync(), unix.IoctlSetInt(int(device.Fd()), unix.BLKFLSBUF, 0)); err != nil {
		return err
	}
	return image.Manifest.VerifyRoot(io.NewSectionReader(device, 0, image.Manifest.RootSize))
}

// Accept makes the slot on trial the one to boot.
func Accept(slot Slot) error {
	if err := forgetFailure(); err != nil {
		return err
	}
	return ChangeEnv(func(e *Env) { e.Slot, e.Previous = slot, slot.Other() })
}

// NoteFailure records why the update to a version is not in use.
func NoteFailure(version, cause string) error {
	return os.WriteFile(failureFile, fmt.Appendf(nil, "the update to %s was rolled back: %s\n", version, cause), 0o600)
}

// Failure says why the last update was rolled back, if it was.
func Failure(running Current, e Env) string {
	if running.Trial || e.Trial != "" {
		return ""
	}
	text, _ := os.ReadFile(failureFile)
	return strings.TrimSpace(string(text))
}

func forgetFailure() error {
	for _, file := range []string{failureFile, TrialLog} {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
