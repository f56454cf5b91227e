// Package assemble makes a disk image from its parts, in a plain file and without privileges.
package assemble

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

// Parts are the paths of what goes into an image, and its version.
type Parts struct {
	Root             string // a squashfs
	ESP              string // a folder
	BootImg, CoreImg string // GRUB for BIOS
	Config           string
	Version          string
}

// Image makes an empty file into a sparse image.
func Image(ctx context.Context, image *os.File, parts Parts) error {
	if err := checkSquashfs(parts.Root); err != nil {
		return err
	}
	if err := image.Truncate(diskimage.Size()); err != nil {
		return err
	}
	path, err := filepath.Abs(image.Name())
	if err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return partition(ctx, path) },
		func() error { return installGRUB(image, parts.BootImg, parts.CoreImg) },
		func() error { return makeConfig(ctx, path, parts.Config) },
		func() error { return makeESP(ctx, path, parts.ESP) },
		func() error { return makeData(ctx, path) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return diskimage.ReplaceRoot(path, parts.Root, parts.Version)
}

func checkSquashfs(path string) error {
	root, err := os.Open(path)
	if err != nil {
		return err
	}
	defer root.Close()
	magic, err := io.ReadAll(io.LimitReader(root, 4))
	if err == nil && string(magic) != "hsqs" {
		return fmt.Errorf("%s is not a squashfs", path)
	}
	return err
}

func partition(ctx context.Context, image string) error {
	// With sfdisk's default of 2048, Windows points the header at the wrong sector when it moves the backup table.
	script := "label: gpt\nfirst-lba: 34\n"
	for number := diskimage.ConfigPartition; number <= diskimage.DataPartition; number++ {
		p := diskimage.Layout(number)
		script += fmt.Sprintf("start=%d, size=%d, type=%s, name=%s\n", p.Offset/diskimage.SectorSize, p.Size/diskimage.SectorSize, p.Type, p.Name)
	}
	// Without --no-tell-kernel, sfdisk syncs every file system of the machine.
	return run(ctx, script, "sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", image)
}

func makeConfig(ctx context.Context, image, config string) error {
	p := diskimage.Layout(diskimage.ConfigPartition)
	if err := makeFAT(ctx, image, p, "-F", "16", "-s", "4", "-n", diskimage.ConfigLabel); err != nil {
		return err
	}
	return copyToFAT(ctx, image, p, "--", config, "::/"+diskimage.ConfigFile)
}

func makeESP(ctx context.Context, image, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return fmt.Errorf("%s is empty, so the image would not boot", folder)
	}
	// Only clusters of one sector give so small a volume the 65,525 that make it FAT32.
	p := diskimage.Layout(diskimage.BootPartition)
	if err := makeFAT(ctx, image, p, "-F", "32", "-s", "1", "-n", diskimage.BootLabel); err != nil {
		return err
	}
	args := []string{"-s", "--"}
	for _, entry := range entries {
		args = append(args, filepath.Join(folder, entry.Name()))
	}
	return copyToFAT(ctx, image, p, append(args, "::/")...)
}

func makeFAT(ctx context.Context, image string, p diskimage.Partition, options ...string) error {
	start := fmt.Sprint(p.Offset / diskimage.SectorSize)
	// The geometry divides a block, or else the volume would be rounded down to whole tracks.
	return run(ctx, "", "mkfs.vfat", append(options, "-g", "64/32", "--offset", start, "-h", start, image, fmt.Sprint(p.Size>>10))...)
}

func copyToFAT(ctx context.Context, image string, p diskimage.Partition, args ...string) error {
	return run(ctx, "", "mcopy", append([]string{"-Q", "-i", fmt.Sprintf("%s@@%d", image, p.Offset)}, args...)...)
}

// makeData chooses for the size that the file system will grow to, since growing changes neither the journal
// nor the inode ratio. meta_bg lifts the limit that reserved descriptor blocks put on growth.
func makeData(ctx context.Context, image string) error {
	p := diskimage.Layout(diskimage.DataPartition)
	return run(ctx, "", "mkfs.ext4", "-q", "-F", "-L", diskimage.DataLabel, "-T", "default",
		"-b", "4096", "-I", "256", "-i", "131072", "-m", "1", "-J", "size=128", "-O", "64bit,meta_bg,^resize_inode",
		"-E", fmt.Sprintf("offset=%d,root_owner=0:0,lazy_itable_init=0,nodiscard", p.Offset), image, fmt.Sprintf("%dk", p.Size>>10))
}

// run also looks in /usr/sbin, which an ordinary user's PATH may lack.
func run(ctx context.Context, input, program string, args ...string) error {
	path, err := exec.LookPath(program)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + program)
	}
	if err != nil {
		return errors.New(program + " is not installed: an image needs the packages fdisk, dosfstools, mtools and e2fsprogs")
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, bytes.TrimSpace(output))
	}
	return nil
}
