package diskimage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// ReplaceRoot puts a root in slot A of a raw image file, in place, and writes a manifest for the image as it then is.
func ReplaceRoot(imagePath, squashfsPath, version string) error {
	root, err := os.Open(squashfsPath)
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := root.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > SlotSize {
		return fmt.Errorf("%s has %d bytes, and a root must be a file of 1 to %d", squashfsPath, info.Size(), SlotSize)
	}
	m := Manifest{
		Product: product, Format: format, Version: version, ImageSize: Size(), ImageDigest: blankDigest,
		RootOffset: Layout(SlotA).Offset, RootSize: info.Size(), RootSHA256: blankDigest,
	}
	if _, err := m.encode(); err != nil {
		return err
	}
	image, err := os.OpenFile(imagePath, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(m.install(image, root), image.Close()); err != nil {
		return fmt.Errorf("%s: %w", imagePath, err)
	}
	return nil
}

func (m Manifest) install(image *os.File, root io.Reader) error {
	head := make([]byte, 2*SectorSize)
	_, readErr := image.ReadAt(head, 0)
	if info, err := image.Stat(); err != nil || readErr != nil || info.Size() != m.ImageSize || !hasGPT(head) {
		return fmt.Errorf("%w in raw form", ErrForeign)
	}
	if err := Zero(image, m.RootOffset, SlotSize); err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.CopyN(io.MultiWriter(io.NewOffsetWriter(image, m.RootOffset), sum), root, m.RootSize); err != nil {
		return err
	}
	m.RootSHA256 = hex.EncodeToString(sum.Sum(nil))
	err := m.write(image)
	if err != nil {
		return err
	}
	if m.ImageDigest, err = m.digest(context.Background(), func(int64, []byte) error { return nil }, skippingHoles(image)); err != nil {
		return err
	}
	return m.write(image)
}

func (m Manifest) write(image io.WriterAt) error {
	area, err := m.encode()
	if err == nil {
		_, err = image.WriteAt(area, manifestOffset)
	}
	return err
}

// Zero makes a range of a file or a disk read as zeros. A file gets a hole, and a disk that can clear sectors
// by itself is asked to. Unlike a discard, that request either yields zeros or fails.
func Zero(disk *os.File, offset, length int64) error {
	for _, mode := range []uint32{unix.FALLOC_FL_PUNCH_HOLE, unix.FALLOC_FL_ZERO_RANGE} {
		if unix.Fallocate(int(disk.Fd()), mode|unix.FALLOC_FL_KEEP_SIZE, offset, length) == nil {
			return nil
		}
	}
	for end := offset + length; offset < end; offset += BlockSize {
		if _, err := disk.WriteAt(zeros[:min(BlockSize, end-offset)], offset); err != nil {
			return err
		}
	}
	return nil
}
