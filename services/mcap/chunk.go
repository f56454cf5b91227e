package mcap

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// unpacker keeps its memory from one chunk to the next.
type unpacker struct {
	records bytes.Buffer
	zstd    *zstd.Decoder
}

// unpack returns a chunk's records, which are valid until its next call.
func (u *unpacker) unpack(f *fields) ([]byte, error) {
	f.take(16) // the times of its first and last messages
	size, sum, compression, packed := f.number(8), uint32(f.number(4)), f.text(), f.bytes(8)
	if size > maxRecord {
		return nil, fmt.Errorf("a chunk of %d bytes is over the limit of %d", size, maxRecord)
	}
	from, err := u.open(compression, bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	u.records.Reset()
	switch n, err := u.records.ReadFrom(io.LimitReader(from, int64(size)+1)); {
	case err != nil:
		return nil, fmt.Errorf("a chunk is damaged: %w", err)
	case uint64(n) != size || sum != 0 && sum != crc32.ChecksumIEEE(u.records.Bytes()):
		return nil, errors.New("a chunk is damaged: its size or checksum is wrong")
	}
	return u.records.Bytes(), nil
}

func (u *unpacker) open(compression string, packed io.Reader) (_ io.Reader, err error) {
	switch compression {
	case "":
		return packed, nil
	case "lz4":
		return lz4.NewReader(packed), nil
	case "zstd":
		if u.zstd != nil {
			return u.zstd, u.zstd.Reset(packed)
		}
		// Without concurrency it starts no goroutine, and so needs no closing.
		u.zstd, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
		return u.zstd, err
	}
	return nil, fmt.Errorf("a chunk is compressed with %q, and only zstd and lz4 are supported", compression)
}
