package diskimage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

var (
	zeros [BlockSize]byte
	// blankDigest stands in for the digest while the manifest is hashed, so that the digest covers the manifest too.
	blankDigest = strings.Repeat("0", 2*sha256.Size)
)

// Visit takes one block of an image, which is nil if it holds only zeros, and is valid only during the call.
type Visit func(offset int64, block []byte) error

// Walk visits every block in order, and then fails unless all of the image is as it was built.
func (r *Reader) Walk(ctx context.Context, visit Visit) error {
	if r.file != nil {
		return r.Manifest.VerifyDisk(ctx, r.file, visit)
	}
	err := r.Manifest.verify(ctx, visit, func(_ int64, buffer []byte) ([]byte, error) {
		_, err := io.ReadFull(r.stream, buffer)
		return buffer, err
	})
	if err != nil {
		return err
	}
	// gzip compares its own checksum only at the end.
	if _, err = io.ReadFull(r.stream, make([]byte, 1)); errors.Is(err, io.EOF) {
		return nil
	}
	return explain(err)
}

// VerifyDisk is Walk for a file or a disk that should begin with the image. It may be open with O_DIRECT.
func (m Manifest) VerifyDisk(ctx context.Context, disk *os.File, visit Visit) error {
	if size, err := disk.Seek(0, io.SeekEnd); err != nil {
		return err
	} else if size < m.ImageSize {
		return fmt.Errorf("%w (it has %d of %d bytes)", ErrTruncated, size, m.ImageSize)
	}
	return m.verify(ctx, visit, skippingHoles(disk))
}

// blockSource reads a block into the buffer, or returns nil if it knows the block to be zeros.
type blockSource func(offset int64, buffer []byte) ([]byte, error)

func skippingHoles(file *os.File) blockSource {
	return func(offset int64, buffer []byte) ([]byte, error) {
		next, err := file.Seek(offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || err == nil && next >= offset+BlockSize {
			return nil, nil
		}
		_, err = file.ReadAt(buffer, offset)
		return buffer, err
	}
}

func (m Manifest) verify(ctx context.Context, visit Visit, read blockSource) error {
	digest, err := m.digest(ctx, visit, read)
	if err == nil && digest != m.ImageDigest {
		return fmt.Errorf("%w: its digest is not the manifest's", ErrDamaged)
	}
	return err
}

// digest hashes the offset and bytes of each block that is not all zeros. That is a small part of an image.
func (m Manifest) digest(ctx context.Context, visit Visit, read blockSource) (string, error) {
	// O_DIRECT needs an aligned buffer.
	buffer, err := unix.Mmap(-1, 0, BlockSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return "", err
	}
	defer func() { _ = unix.Munmap(buffer) }()
	sum := sha256.New()
	for offset := int64(0); offset < m.ImageSize; offset += BlockSize {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		block, err := read(offset, buffer)
		if err != nil {
			return "", explain(err)
		}
		if block == nil || bytes.Equal(block, zeros[:]) {
			block = nil
		} else {
			sum.Write(binary.LittleEndian.AppendUint64(nil, uint64(offset)))
			sum.Write(m.withBlankDigest(offset, block))
		}
		if err := visit(offset, block); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (m Manifest) withBlankDigest(offset int64, block []byte) []byte {
	if offset != 0 {
		return block
	}
	block = slices.Clone(block)
	area := block[manifestOffset:manifestEnd]
	copy(area, bytes.Replace(area, []byte(m.ImageDigest), []byte(blankDigest), 1))
	return block
}
