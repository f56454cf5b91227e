package flash

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage/imagetest"
)

const (
	diskSize = 4<<30 + diskimage.SectorSize
	oldEvery = 100 << 20
)

// usedDisk has a GPT, and old bytes where the image has data, where it has zeros, and beyond its end.
func usedDisk(t *testing.T) *os.File {
	disk := imagetest.Open(t, imagetest.File(t, nil))
	imagetest.Must(t, disk.Truncate(diskSize))
	imagetest.Run(t, "sh", "-c", `echo 'size=8M' | PATH=$PATH:/usr/sbin sfdisk -q --no-tell-kernel -X gpt "$0"`, disk.Name())
	imagetest.Run(t, "mkfs.ext4", "-qF", "-L", "my photos\x1b", "-E", "offset=1048576", disk.Name(), "8M")
	for offset := int64(oldEvery); offset < diskSize; offset += oldEvery {
		imagetest.Put(t, disk, offset-1, []byte("old"))
	}
	return disk
}

func prepare(t *testing.T, image, disk *os.File, config string, messages io.Writer) *Job {
	job, err := Prepare(t.Context(), image.Name(), disk.Name(), config, messages)
	imagetest.Must(t, err)
	t.Cleanup(job.Close)
	return job
}

// onStage acts when a stage's title is printed.
type onStage struct {
	title string
	act   func()
}

func (o onStage) Write(p []byte) (int, error) {
	if strings.HasPrefix(string(p), o.title) {
		o.act()
	}
	return len(p), nil
}

func TestUsedDiskBecomesTheImage(t *testing.T) {
	image, _ := imagetest.New(t)
	disk := usedDisk(t)
	job := prepare(t, image, disk, "", io.Discard)
	var shown strings.Builder
	job.Describe(t.Context(), &shown)
	if want := `partition 1  8.4 MB  ext4  my photos\x1b`; !strings.Contains(shown.String(), want) {
		t.Errorf("no %q in %q", want, shown.String())
	}
	imagetest.Must(t, job.Run(t.Context()))
	imagetest.Run(t, "cmp", "-n", "110M", image.Name(), disk.Name())
	for offset := int64(oldEvery); offset < diskimage.Size(); offset += oldEvery {
		if !bytes.Equal(imagetest.Bytes(t, disk, offset-1, 3), imagetest.Bytes(t, image, offset-1, 3)) {
			t.Errorf("old bytes are left at %d", offset)
		}
	}
	if bytes.Contains(imagetest.Bytes(t, disk, diskSize-512, 512), []byte("EFI PART")) {
		t.Error("the old backup GPT is still there")
	}
}

func TestEmptyFileGetsImageAndSettings(t *testing.T) {
	image, _ := imagetest.New(t)
	disk := imagetest.Open(t, imagetest.File(t, nil))
	const config = "\ufeff[machine]\r\nhostname = 'rig-1'\r\n"
	imagetest.Must(t, prepare(t, image, disk, imagetest.File(t, []byte(config)), io.Discard).Run(t.Context()))
	if got := imagetest.ReadFAT(t, disk, diskimage.ConfigPartition, diskimage.ConfigFile); got != config {
		t.Errorf("the settings are %q", got)
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	image, _ := imagetest.New(t)
	damaged, _ := imagetest.New(t)
	imagetest.Put(t, damaged, diskimage.Size()-1, []byte{1})
	disk, held, folder := usedDisk(t), usedDisk(t), t.TempDir()
	prepare(t, image, held, "", io.Discard)
	before := imagetest.Bytes(t, disk, 0, 2<<20)
	link, empty, bad := filepath.Join(folder, "link"), imagetest.File(t, nil), imagetest.File(t, []byte("[machine]\nhostnam = 'x'\n"))
	imagetest.Must(t, os.Link(image.Name(), link))
	for _, c := range []struct{ want, image, device, config string }{
		{"damaged", damaged.Name(), disk.Name(), ""},
		{"not a SQLbusRT image", disk.Name(), image.Name(), ""},
		{"give the image first", folder, disk.Name(), ""},
		{bad + ": ", image.Name(), disk.Name(), bad},
		{"larger than 1 MiB", image.Name(), disk.Name(), image.Name()},
		{"the settings file itself", image.Name(), empty, empty},
		{"the image itself", image.Name(), link, ""},
		{"too small", image.Name(), bad, ""},
		{"does not exist", image.Name(), folder + "/sbd", ""},
		{"neither a disk nor a regular file", image.Name(), folder, ""},
		{"in use", image.Name(), held.Name(), ""},
	} {
		_, err := Prepare(t.Context(), c.image, c.device, c.config, io.Discard)
		imagetest.Fails(t, err, c.want)
	}
	if files, _ := os.ReadDir(folder); len(files) != 1 || !bytes.Equal(before, imagetest.Bytes(t, disk, 0, 2<<20)) {
		t.Errorf("the disk has changed, or a file was made: %v", files)
	}
}

func TestInterruptedWritingSaysUnusable(t *testing.T) {
	image, _ := imagetest.New(t)
	disk := usedDisk(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	err := prepare(t, image, disk, "", onStage{"Writing", interrupt}).Run(ctx)
	imagetest.Fails(t, err, "interrupted; "+disk.Name()+" is now unusable")
	if bytes.Contains(imagetest.Bytes(t, disk, 0, 1024), []byte("EFI PART")) {
		t.Error("half a disk has a partition table")
	}
}

func TestDiskThatLosesAWriteFails(t *testing.T) {
	image, _ := imagetest.New(t)
	disk := usedDisk(t)
	lose := func() { imagetest.Put(t, disk, diskimage.Layout(diskimage.SlotB).Offset, []byte("old")) }
	imagetest.Fails(t, prepare(t, image, disk, "", onStage{"Verifying", lose}).Run(t.Context()), "not what was written")
}
