package cdr

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

var hostIsBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// sliceHeader is the memory of any slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// resize gives the slice n elements, in the memory it has where that is enough.
func (h *sliceHeader) resize(goType reflect.Type, n int) {
	if n > h.cap {
		h.data, h.cap = reflect.MakeSlice(goType, n, n).UnsafePointer(), n
	}
	h.len = n
}

func memory(p unsafe.Pointer, length int) []byte { return unsafe.Slice((*byte)(p), length) }

// transfer copies numbers of the given size, and turns each round when the byte orders differ.
func transfer(dst, src []byte, size int, swap bool) {
	copy(dst, src)
	if swap {
		reverseEach(dst, size)
	}
}

func reverseEach(numbers []byte, size int) {
	for ; size > 1 && len(numbers) > 0; numbers = numbers[size:] {
		slices.Reverse(numbers[:size])
	}
}

// run writes the Go value at base.
func (w *writer) run(plan []step, base unsafe.Pointer) (err error) {
	for i := 0; i < len(plan) && err == nil; i++ {
		s := &plan[i]
		p := unsafe.Add(base, s.offset)
		switch s.action {
		case copyNumbers:
			length := s.count * s.size
			transfer(w.reserve(length, s.size), memory(p, length), s.size, hostIsBigEndian)
		case copyNumberSlice:
			h := (*sliceHeader)(p)
			length := h.len * s.size
			var room []byte
			if s.size <= 4 || length == 0 {
				room = w.counted(h.len, length)
			} else {
				w.counted(h.len, 0)
				room = w.reserve(length, s.size)
			}
			transfer(room, memory(h.data, length), s.size, hostIsBigEndian)
		case convertBool:
			w.flag(*(*bool)(p))
		case convertString:
			putText(w, *(*string)(p))
		case convertTime:
			nanoseconds, err := Nanoseconds(*(*time.Time)(p))
			if err != nil {
				return fmt.Errorf("field %s: %w", s.field, err)
			}
			w.unsigned(uint64(nanoseconds), 8)
		case repeatArray, repeatSlice:
			err = w.repeat(s, p)
		case followPointer:
			target := *(*unsafe.Pointer)(p)
			if w.flag(target != nil); target != nil {
				err = w.run(s.body, target)
			}
		}
	}
	return err
}

func (w *writer) repeat(s *step, p unsafe.Pointer) (err error) {
	start, count := w.enter(s.prefixed), s.count
	if s.action == repeatSlice {
		h := (*sliceHeader)(p)
		p, count = h.data, h.len
		w.counted(count, 0)
	}
	for i := 0; i < count && err == nil; i++ {
		err = w.run(s.body, unsafe.Add(p, i*s.size))
	}
	w.leave(start)
	return err
}

// run fills the Go value at base.
func (r *reader) run(plan []step, base unsafe.Pointer) {
	swap := r.bigEndian != hostIsBigEndian
	for i := range plan {
		s := &plan[i]
		p := unsafe.Add(base, s.offset)
		switch s.action {
		case copyNumbers:
			numbers := r.take(s.count, s.size)
			transfer(memory(p, len(numbers)), numbers, s.size, swap)
		case copyNumberSlice:
			h := (*sliceHeader)(p)
			h.resize(s.goType, r.count(s.size, 0))
			numbers := r.take(h.len, s.size)
			transfer(memory(h.data, len(numbers)), numbers, s.size, swap)
		case convertBool:
			*(*bool)(p) = r.unsigned(1) != 0
		case convertString:
			if text := r.text(0); *(*string)(p) != string(text) {
				*(*string)(p) = string(text)
			}
		case convertTime:
			*(*time.Time)(p) = timeOf(r.signed(8))
		case repeatArray, repeatSlice:
			r.repeat(s, p)
		case followPointer:
			r.follow(s, (*unsafe.Pointer)(p))
		}
	}
}

func (r *reader) repeat(s *step, p unsafe.Pointer) {
	outer, count := r.enter(s.prefixed), s.count
	if s.action == repeatSlice {
		h := (*sliceHeader)(p)
		h.resize(s.goType, r.count(s.minSize, 0))
		p, count = h.data, h.len
	}
	for i := 0; i < count && r.err == nil; i++ {
		r.run(s.body, unsafe.Add(p, i*s.size))
	}
	r.leave(outer)
}

func (r *reader) follow(s *step, target *unsafe.Pointer) {
	outer, present := r.enterOptional()
	if present {
		if *target == nil {
			*target = reflect.New(s.goType).UnsafePointer()
		}
		r.run(s.body, *target)
	} else {
		*target = nil
	}
	r.leave(outer)
}

// reset zeroes the parts of the Go value at base that plan covers.
func reset(plan []step, base unsafe.Pointer) {
	for _, s := range plan {
		p := unsafe.Add(base, s.offset)
		switch s.action {
		case copyNumbers:
			clear(memory(p, s.count*s.size))
		case copyNumberSlice, repeatSlice:
			(*sliceHeader)(p).len = 0
		case convertBool:
			*(*bool)(p) = false
		case convertString:
			*(*string)(p) = ""
		case convertTime:
			*(*time.Time)(p) = time.Time{}
		case repeatArray:
			for i := range s.count {
				reset(s.body, unsafe.Add(p, i*s.size))
			}
		case followPointer:
			*(*unsafe.Pointer)(p) = nil
		}
	}
}
