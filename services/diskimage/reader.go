package diskimage

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// Reader reads an image once, from front to back: call either CopyRoot or Walk.
type Reader struct {
	Manifest Manifest

	stream io.Reader // the raw image from its first byte
	file   *os.File  // set if the image is a raw regular file, in which one can skip
}

var otherPackings = map[string]string{
	"\xfd7zXZ\x00": "an .xz", "PK\x03\x04": "a .zip", "\x28\xb5\x2f\xfd": "a .zst", "BZh": "a .bz2", "7z\xbc\xaf": "a .7z",
}

// Open reads the manifest of a raw or gzip image, which may come through a pipe.
func Open(source io.Reader) (*Reader, error) {
	r := &Reader{file: seekable(source)}
	buffered := bufio.NewReaderSize(source, 256<<10)
	magic, err := buffered.Peek(8)
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: it has only %d bytes", ErrForeign, len(magic))
	} else if err != nil {
		return nil, err
	}
	for prefix, kind := range otherPackings {
		if bytes.HasPrefix(magic, []byte(prefix)) {
			return nil, fmt.Errorf("this is %s file: unpack it, and give the .img or .img.gz", kind)
		}
	}
	r.stream = buffered
	if bytes.HasPrefix(magic, []byte("\x1f\x8b")) {
		r.file = nil
		if r.stream, err = gzip.NewReader(buffered); err != nil {
			return nil, explain(err)
		}
	}
	head, err := io.ReadAll(io.LimitReader(r.stream, manifestEnd))
	switch {
	case err != nil:
		return nil, explain(err)
	case len(head) < manifestEnd && hasGPT(head):
		return nil, ErrTruncated
	case len(head) < manifestEnd:
		return nil, ErrForeign
	}
	if r.Manifest, err = parseManifest(head[manifestOffset:]); err != nil {
		return nil, err
	}
	r.stream = io.MultiReader(bytes.NewReader(head), r.stream)
	return r, nil
}

// CopyRoot streams the root to w. It fails if the root is short or has the wrong hash, by when w has had those bytes.
func (r *Reader) CopyRoot(ctx context.Context, w io.Writer) error {
	var root io.Reader = interruptible{ctx, r.stream}
	if r.file != nil {
		root = interruptible{ctx, io.NewSectionReader(r.file, r.Manifest.RootOffset, r.Manifest.RootSize)}
	} else if _, err := io.CopyN(io.Discard, root, r.Manifest.RootOffset); err != nil {
		return explain(err)
	}
	// gzip yields 32 KiB at a time, and a disk prefers more.
	batched := bufio.NewWriterSize(w, BlockSize)
	if err := r.Manifest.VerifyRoot(io.TeeReader(root, batched)); err != nil {
		return explain(err)
	}
	return batched.Flush()
}

func seekable(source io.Reader) *os.File {
	file, ok := source.(*os.File)
	if !ok {
		return nil
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if at, err := file.Seek(0, io.SeekCurrent); err != nil || at != 0 {
		return nil
	}
	return file
}

func hasGPT(head []byte) bool {
	return len(head) > SectorSize && bytes.HasPrefix(head[SectorSize:], []byte("EFI PART"))
}

// explain says what a failed read means for the image.
func explain(err error) error {
	var corrupt flate.CorruptInputError
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrTruncated
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader), errors.As(err, &corrupt):
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(p)
}
