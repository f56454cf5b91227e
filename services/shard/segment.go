package shard

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
)

// A segment is a row of frames, and a shard's offsets count the bytes of its segments. A frame is:
//
//	4 bytes  "SQJ" and the format version
//	4 bytes  the length of the records
//	4 bytes  CRC-32C of the frame's offset and the records
//	         the records
//
// The offset is in the checksum so that a frame inside a recorded payload is never taken for one of ours.
const (
	frameHeaderSize = 12
	frameTarget     = 256 << 10
	maxFrame        = frameHeaderSize + 2*frameTarget + rtps.MaxSampleSize
	segmentSuffix   = ".seg"
)

var (
	frameMagic = []byte{'S', 'Q', 'J', formatVersion}
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(offset int64, records []byte) uint32 {
	return crc32.Update(uint32(offset)^uint32(offset>>32), castagnoli, records)
}

// sealFrame fills in the header at the start of frame.
func sealFrame(frame []byte, offset int64) {
	records := frame[frameHeaderSize:]
	copy(frame, frameMagic)
	binary.LittleEndian.PutUint32(frame[4:], uint32(len(records)))
	binary.LittleEndian.PutUint32(frame[8:], checksum(offset, records))
}

// frameSize returns the size that the header at the start of b claims, or 0 if there is no header.
func frameSize(b []byte) int {
	if len(b) < frameHeaderSize || !bytes.HasPrefix(b, frameMagic) || binary.LittleEndian.Uint32(b[4:]) > maxFrame-frameHeaderSize {
		return 0
	}
	return frameHeaderSize + int(binary.LittleEndian.Uint32(b[4:]))
}

// openFrame returns the records of the frame at the start of b, if it is whole and sound.
func openFrame(b []byte, offset int64) ([]byte, bool) {
	size := frameSize(b)
	if size == 0 || size > len(b) {
		return nil, false
	}
	records := b[frameHeaderSize:size]
	return records, checksum(offset, records) == binary.LittleEndian.Uint32(b[8:])
}

// torn reports whether the end of a segment is a write that a crash cut short, and so was never confirmed.
func torn(tail []byte) bool {
	return len(tail) < frameHeaderSize || frameSize(tail) > len(tail) || len(bytes.Trim(tail, "\x00")) == 0
}

// skipDamage returns where in b the next sound frame starts, or len(b).
func skipDamage(b []byte, offset int64) int {
	for at := 1; at < len(b); at++ {
		i := bytes.Index(b[at:], frameMagic)
		if i < 0 {
			break
		}
		at += i
		if _, sound := openFrame(b[at:], offset+int64(at)); sound {
			return at
		}
	}
	return len(b)
}

func (f Folder) segmentPath(id uint64, base int64) string {
	return filepath.Join(f.shardPath(id), fmt.Sprintf("%020d%s", base, segmentSuffix))
}

// segments returns the offsets at which a shard's segments start, in order.
func (f Folder) segments(id uint64) (bases []int64, err error) {
	entries, err := os.ReadDir(f.shardPath(id))
	for _, entry := range entries {
		name, isSegment := strings.CutSuffix(entry.Name(), segmentSuffix)
		if base, err := strconv.ParseInt(name, 10, 64); err == nil && isSegment {
			bases = append(bases, base)
		}
	}
	return bases, err
}
