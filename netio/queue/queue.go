// Package queue is a first-in, first-out store of payloads. It grows a block at a time and reuses its
// blocks, so it never copies what it holds and stops allocating once it has reached its working size.
package queue

import (
	"slices"
	"sort"
	"unsafe"
)

const (
	blockBytes = 32 << 10
	blockItems = 512
)

// Item is a payload and what its owner knows about it.
type Item[M any] struct {
	Meta    M
	Payload []byte
}

type block[M any] struct {
	first int64
	items []Item[M]
	data  []byte
}

func (b *block[M]) end() int64 { return b.first + int64(len(b.items)) }

// Queue numbers its items from 0. The zero value is empty.
type Queue[M any] struct {
	first, end int64
	bytes      int
	blocks     []*block[M]
	cursor     *block[M] // where At last looked

	spare      []*block[M]
	spareLarge []*block[M] // each made for a single payload over blockBytes
}

// First is the number of the oldest item.
func (q *Queue[M]) First() int64 { return q.first }

// End is the number that the next item will get.
func (q *Queue[M]) End() int64 { return q.end }

// Empty reports whether the queue holds nothing.
func (q *Queue[M]) Empty() bool { return q.first == q.end }

// Bytes is the memory that the items take.
func (q *Queue[M]) Bytes() int { return q.bytes }

func (q *Queue[M]) cost(payload []byte) int { return len(payload) + int(unsafe.Sizeof(Item[M]{})) }

// Push adds a copy of the payload.
func (q *Queue[M]) Push(meta M, payload []byte) { *q.Add(payload) = meta }

// Add is Push for a caller that fills in every field of the meta where it lies, which saves a slow copy of it.
func (q *Queue[M]) Add(payload []byte) *M {
	b := q.room(len(payload))
	start := len(b.data)
	b.data, b.items = append(b.data, payload...), b.items[:len(b.items)+1]
	item := &b.items[len(b.items)-1]
	item.Payload = b.data[start:]
	q.end++
	q.bytes += q.cost(payload)
	return &item.Meta
}

func (q *Queue[M]) room(size int) *block[M] {
	if n := len(q.blocks); n > 0 {
		if b := q.blocks[n-1]; len(b.items) < cap(b.items) && len(b.data)+size <= cap(b.data) {
			return b
		}
	}
	var b *block[M]
	if size <= blockBytes {
		if b = takeLast(&q.spare); b == nil {
			b = &block[M]{items: make([]Item[M], 0, blockItems), data: make([]byte, 0, blockBytes)}
		}
	} else if b = takeLast(&q.spareLarge); b == nil || cap(b.data) < size || cap(b.data) > 2*size {
		b = &block[M]{items: make([]Item[M], 0, 1), data: make([]byte, 0, size+size/8)}
	}
	b.first = q.end
	q.blocks = append(q.blocks, b)
	return b
}

func takeLast[T any](list *[]*T) (last *T) {
	if n := len(*list); n > 0 {
		last, (*list)[n-1], *list = (*list)[n-1], nil, (*list)[:n-1]
	}
	return last
}

// At returns item n, which must be in the queue. It is valid until it is dropped.
func (q *Queue[M]) At(n int64) *Item[M] {
	b := q.cursor
	if b == nil || n < b.first || n >= b.end() {
		b = q.blocks[sort.Search(len(q.blocks), func(i int) bool { return q.blocks[i].end() > n })]
		q.cursor = b
	}
	return &b.items[n-b.first]
}

// DropBefore removes the items whose number is below n.
func (q *Queue[M]) DropBefore(n int64) {
	n = min(n, q.end)
	emptied := 0
	for q.first < n {
		b := q.blocks[emptied]
		for stop := min(n, b.end()); q.first < stop; q.first++ {
			q.bytes -= q.cost(b.items[q.first-b.first].Payload)
		}
		if q.first == b.end() {
			q.recycle(b)
			emptied++
		}
	}
	if emptied > 0 {
		q.blocks = slices.Delete(q.blocks, 0, emptied)
	}
}

func (q *Queue[M]) recycle(b *block[M]) {
	b.items, b.data = b.items[:0], b.data[:0]
	if cap(b.data) == blockBytes {
		q.spare = append(q.spare, b)
	} else {
		q.spareLarge = append(q.spareLarge, b)
	}
}
