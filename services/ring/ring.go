// Package ring carries records from ingest to the journal through shared memory.
//
// There is one producer and one consumer, and neither ever waits for the other. The data is mapped twice in
// a row, so a record that wraps around is still one slice. The consumer releases records only once they
// are on disk, so the journal can die and its successor finds them still there.
package ring

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/record"
)

const (
	formatVersion = 1

	// Samples leave this much free, so that their loss can still be reported.
	reserve = 64 << 10
)

// header is the shared first page. The two sides' fields are on separate cache lines.
type header struct {
	version uint64
	head    atomic.Uint64
	stamps  [3]atomic.Uint64 // samples, by the source of their stamp
	_       [128]byte
	tail    atomic.Uint64
	asleep  atomic.Bool
	blocked atomic.Uint32
}

// Ring is one side's view.
type Ring struct {
	file    *os.File
	mapping []byte
	shared  *header
	data    []byte
	size    uint64

	head   uint64 // the producer's, ahead of the shared one until Publish
	offset uint64 // head modulo size
	stamps [3]uint64
}

// Create makes a ring of about the size, for its producer.
func Create(size int) (*Ring, error) {
	fd, err := unix.MemfdCreate("sqlbus-ring", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file, page := os.NewFile(uintptr(fd), "ring"), os.Getpagesize()
	if err := file.Truncate(int64(page + size/page*page)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r, err := mapRing(file)
	if err == nil {
		r.shared.version = formatVersion
	}
	return r, err
}

// Attach maps a ring that another process created, for its consumer. It takes over the file.
func Attach(file *os.File) (*Ring, error) {
	r, err := mapRing(file)
	if err == nil && r.shared.version != formatVersion {
		err = fmt.Errorf("the ring has format %d, and this program reads format %d: restart all services", r.shared.version, formatVersion)
		return nil, errors.Join(err, r.Close())
	}
	return r, err
}

func mapRing(file *os.File) (*Ring, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	const access = unix.PROT_READ | unix.PROT_WRITE
	page := os.Getpagesize()
	size := int(info.Size()) - page
	r := &Ring{file: file, size: uint64(size)}
	if r.mapping, err = unix.Mmap(int(file.Fd()), 0, page+2*size, access, unix.MAP_SHARED); err != nil {
		return nil, errors.Join(os.NewSyscallError("mmap", err), file.Close())
	}
	r.shared, r.data = (*header)(unsafe.Pointer(&r.mapping[0])), r.mapping[page:]
	_, err = unix.MmapPtr(int(file.Fd()), int64(page), unsafe.Pointer(&r.data[size]), uintptr(size), access, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("mmap", err), r.Close())
	}
	// Only the record that wraps reaches into the second mapping, and its pages are resident already.
	rt.Prefault(r.mapping[:page+size+min(size, 1<<20)])
	return r, nil
}

// FD is what Attach needs.
func (r *Ring) FD() int { return int(r.file.Fd()) }

// Close unmaps the ring.
func (r *Ring) Close() error { return errors.Join(unix.Munmap(r.mapping), r.file.Close()) }

// Fits reports whether an empty ring would have room for the sample.
func (r *Ring) Fits(sample *record.Record) bool { return uint64(sample.Size())+reserve <= r.size }

// HasRoom reports whether Put would take the record.
func (r *Ring) HasRoom(rec *record.Record) bool {
	needed := uint64(rec.Size())
	if rec.Kind == record.Sample {
		needed += reserve
	}
	return r.head-r.shared.tail.Load()+needed <= r.size
}

// Put adds a record, or returns false when there is no room. The consumer sees it after Publish.
func (r *Ring) Put(rec *record.Record) bool {
	if !r.HasRoom(rec) {
		return false
	}
	size := uint64(rec.Size())
	rec.Append(r.data[r.offset:r.offset])
	if r.head, r.offset = r.head+size, r.offset+size; r.offset >= r.size {
		r.offset -= r.size
	}
	if rec.Kind == record.Sample {
		r.stamps[rec.Source]++
	}
	return true
}

// Publish shows the consumer what was put, and reports whether it has to be woken.
func (r *Ring) Publish() (wake bool) {
	if r.shared.head.Load() == r.head {
		return false
	}
	for i, count := range r.stamps {
		r.shared.stamps[i].Store(count)
	}
	r.shared.head.Store(r.head)
	return r.shared.asleep.Swap(false)
}

// HalfFull tells the producer when to slow the writers that may be slowed.
func (r *Ring) HalfFull() bool { return r.head-r.shared.tail.Load() > r.size/2 }

// OverflowCause is why the ring is full.
func (r *Ring) OverflowCause() record.Cause {
	if cause := r.shared.blocked.Load(); cause != 0 {
		return record.Cause(cause)
	}
	return record.Overflow
}

// Pending returns the records that the consumer has not released.
func (r *Ring) Pending() []byte {
	tail := r.shared.tail.Load()
	return r.data[tail%r.size:][:r.shared.head.Load()-tail]
}

// Release frees the first n bytes of Pending.
func (r *Ring) Release(n int) { r.shared.tail.Add(uint64(n)) }

// Sleep asks to be woken, and reports whether there really is nothing to do.
func (r *Ring) Sleep() bool {
	r.shared.asleep.Store(true)
	return len(r.Pending()) == 0
}

// SetBlocked says why the consumer is taking nothing, or with 0 that it is taking again.
func (r *Ring) SetBlocked(cause record.Cause) { r.shared.blocked.Store(uint32(cause)) }

// Stamps counts the samples so far by the source of their stamp.
func (r *Ring) Stamps() (counts [3]uint64) {
	for i := range counts {
		counts[i] = r.shared.stamps[i].Load()
	}
	return counts
}
