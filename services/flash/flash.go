// Package flash writes the appliance's image to a disk: Prepare checks all that can be checked and changes nothing,
// Describe says what would be lost, and Run writes, verifies and adds the settings.
package flash

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/machine/settings"
)

// Job is a checked image, and a target that is held against other users until Close.
type Job struct {
	Manifest diskimage.Manifest
	// Advice is that of the settings, if any were given.
	Advice []string

	image    *os.File
	config   []byte // nil keeps the image's
	target   *target
	messages io.Writer
}

// Prepare takes the paths of an image, a disk or file, and a settings file or "". Progress goes to messages.
func Prepare(ctx context.Context, image, device, config string, messages io.Writer) (*Job, error) {
	j := &Job{messages: messages}
	if err := j.prepare(ctx, image, device, config); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

func (j *Job) prepare(ctx context.Context, image, device, config string) (err error) {
	if info, err := os.Stat(image); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file: give the image first, then the disk", image)
	}
	if j.image, err = os.Open(image); err != nil {
		return err
	}
	r, err := diskimage.Open(j.image)
	if err != nil {
		return fmt.Errorf("%s: %w", image, err)
	}
	j.Manifest = r.Manifest
	if config != "" {
		if err := j.readConfig(config); err != nil {
			return err
		}
		if sameFile(config, device) {
			return fmt.Errorf("%s is the settings file itself", device)
		}
	}
	if j.target, err = (system{root: "/"}).open(device, image, j.Manifest.ImageSize); err != nil {
		return err
	}
	var data int64
	err = j.stage("Checking", func(progress diskimage.Visit) error {
		return r.Walk(ctx, func(offset int64, block []byte) error {
			data += int64(len(block))
			return progress(offset, block)
		})
	})
	if err != nil {
		return fmt.Errorf("%s: %w", image, err)
	}
	return j.target.checkRoom(data)
}

func (j *Job) readConfig(path string) (err error) {
	if j.config, err = settings.Read(path); err != nil {
		return err
	}
	parsed, err := settings.Parse(path, j.config)
	if err == nil {
		j.Advice = parsed.Advice()
	}
	return err
}

// Run erases the target.
func (j *Job) Run(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := j.stage("Writing", func(progress diskimage.Visit) error { return j.write(ctx, progress) })
	if err == nil {
		err = j.stage("Verifying", func(progress diskimage.Visit) error { return j.verify(ctx, progress) })
	}
	if err == nil && j.config != nil {
		err = j.writeConfig()
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err != nil {
		return fmt.Errorf("%w; %s is now unusable until it is flashed again", err, j.target.Name())
	}
	if err := j.target.rereadTable(); err != nil {
		fmt.Fprintf(j.messages, "This machine still sees the old partitions (%v): unplug the disk before you mount it here.\n", err)
	}
	return nil
}

func (j *Job) verify(ctx context.Context, progress diskimage.Visit) error {
	err := j.target.uncached(func() error { return j.Manifest.VerifyDisk(ctx, j.target.File, progress) })
	if errors.Is(err, diskimage.ErrDamaged) {
		return errReadBack
	}
	return err
}

var errReadBack = errors.New("what was read back is not what was written, so the disk may be failing or smaller than it claims")

func (j *Job) writeConfig() error {
	if err := diskimage.WriteConfig(j.target.File, j.config); err != nil {
		return err
	}
	if err := j.target.dropCache(); err != nil {
		return err
	}
	written, err := diskimage.ReadConfig(j.target.File)
	if err == nil && !bytes.Equal(written, j.config) {
		return errReadBack
	}
	return err
}

// Close releases the image and the target. Run has synced all that it wrote.
func (j *Job) Close() {
	if j.image != nil {
		j.image.Close()
	}
	if j.target != nil {
		j.target.Close()
	}
}
