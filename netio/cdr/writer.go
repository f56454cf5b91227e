package cdr

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

var errTooLarge = errors.New("a sample must be smaller than 2 GiB")

// writer appends one little-endian payload to a buffer, and touches nothing past the payload's end.
type writer struct {
	cursor
	buf []byte // at its full capacity; pos is its length
}

func (w *writer) open(dst []byte, encoding byte) {
	w.buf, w.cursor = dst[:cap(dst)], cursorAfterHeader(len(dst), encoding)
	if w.pos > len(w.buf) {
		w.grow(w.pos)
	}
	binary.BigEndian.PutUint32(w.buf[len(dst):], uint32(encoding|littleEndianBit)<<16)
}

// finish pads the payload and returns the buffer. On an error that is the buffer that open was given.
func (w *writer) finish(err error) ([]byte, error) {
	if err == nil && w.pos-w.origin > math.MaxInt32 {
		err = errTooLarge
	}
	if err != nil {
		return w.buf[:w.origin-headerSize], err
	}
	if padding := w.aligned(4) - w.pos; padding > 0 {
		clear(w.reserve(padding, 1))
		w.buf[w.origin-1] = byte(padding)
	}
	return w.buf[:w.pos], nil
}

func (w *writer) grow(length int) {
	w.buf = slices.Grow(w.buf, length-len(w.buf))
	w.buf = w.buf[:cap(w.buf)]
}

// reserve pads for values of the given size, and returns the next length bytes for the caller to fill.
func (w *writer) reserve(length, size int) []byte {
	start := w.aligned(size)
	end := start + length
	if end > len(w.buf) {
		w.grow(end)
	}
	for i := w.pos; i != start; i++ {
		w.buf[i] = 0
	}
	w.pos = end
	return w.buf[start:end]
}

func (w *writer) unsigned(n uint64, size int) {
	switch b := w.reserve(size, size); len(b) {
	case 1:
		b[0] = byte(n)
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(n))
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(n))
	case 8:
		binary.LittleEndian.PutUint64(b, n)
	}
}

func (w *writer) flag(set bool) {
	var n uint64
	if set {
		n = 1
	}
	w.unsigned(n, 1)
}

// counted writes a count and returns the length bytes after it, which suit values of up to 4 bytes.
func (w *writer) counted(count, length int) []byte {
	b := w.reserve(4+length, 4)
	binary.LittleEndian.PutUint32(b, uint32(count))
	return b[4:]
}

func putText[T string | []byte](w *writer, text T) {
	b := w.counted(len(text)+1, len(text)+1)
	b[copy(b, text)] = 0
}

// enter leaves room for the length that XCDR2 puts before a prefixed value, which leave fills in.
func (w *writer) enter(prefixed bool) (start int) {
	if !prefixed || !w.xcdr2() {
		return 0
	}
	w.reserve(4, 4)
	return w.pos
}

func (w *writer) leave(start int) {
	if start > 0 {
		binary.LittleEndian.PutUint32(w.buf[start-4:], uint32(w.pos-start))
	}
}
