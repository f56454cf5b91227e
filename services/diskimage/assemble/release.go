package assemble

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/gzip"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

// Release writes the image to out, and out.gz and out.sha256 beside it. None gets its name before all are whole.
func Release(ctx context.Context, out string, parts Parts) error {
	folder, name := filepath.Dir(out), filepath.Base(out)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var files []*renameio.PendingFile
	for _, path := range []string{out, out + ".gz", out + ".sha256"} {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		file, err := renameio.NewPendingFile(path, renameio.WithTempDir(folder), renameio.WithPermissions(0o666))
		if err != nil {
			return err
		}
		defer func() { _ = file.Cleanup() }()
		files = append(files, file)
	}
	image, packed, sums := files[0], files[1], files[2]
	if err := Image(ctx, image.File, parts); err != nil {
		return err
	}
	rawSum, packedSum := sha256.New(), sha256.New()
	hashed := make(chan error, 1)
	go func() { hashed <- expand(ctx, rawSum, image.Name()) }()
	if err := errors.Join(compress(ctx, io.MultiWriter(packed, packedSum), image.Name()), <-hashed); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(sums, "%x  %s\n%x  %[2]s.gz\n", rawSum.Sum(nil), name, packedSum.Sum(nil)); err != nil {
		return err
	}
	// The checksums go first and come last, so that they never stand beside another build's files.
	if err := os.Remove(out + ".sha256"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		if err := file.CloseAtomicallyReplace(); err != nil {
			return err
		}
	}
	return nil
}

func compress(ctx context.Context, w io.Writer, image string) error {
	buffered := bufio.NewWriterSize(w, diskimage.BlockSize)
	packer := gzip.NewWriter(buffered)
	if err := expand(ctx, packer, image); err != nil {
		return err
	}
	return errors.Join(packer.Close(), buffered.Flush())
}

// expand copies an image, checking it on the way, and without filling the page cache with its holes.
func expand(ctx context.Context, w io.Writer, image string) error {
	file, err := os.Open(image)
	if err != nil {
		return err
	}
	defer file.Close()
	r, err := diskimage.Open(file)
	if err != nil {
		return err
	}
	zeros := make([]byte, diskimage.BlockSize)
	return r.Walk(ctx, func(_ int64, block []byte) error {
		if block == nil {
			block = zeros
		}
		_, err := w.Write(block)
		return err
	})
}
