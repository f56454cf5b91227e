package queue

import "unsafe"

// Newest keeps items in the order of their arrival, but only the newest few of each key. It reuses what it has
// dropped, so it stops allocating once it has reached its working size. The zero value is empty.
type Newest[K comparable, M any] struct {
	first, last *node[K, M]
	byKey       map[K]chain[K, M]
	spare       *node[K, M]
	len, bytes  int
}

type node[K comparable, M any] struct {
	Item[M]
	key            K
	previous, next *node[K, M]
	nextOfKey      *node[K, M]
}

// chain is the items of one key.
type chain[K comparable, M any] struct {
	first, last *node[K, M]
	len         int
}

// Len is the number of items.
func (q *Newest[K, M]) Len() int { return q.len }

// Bytes is the memory that the items take.
func (q *Newest[K, M]) Bytes() int { return q.bytes }

func (n *node[K, M]) cost() int { return len(n.Payload) + int(unsafe.Sizeof(*n)) }

// Push adds a copy of the payload. If the key already has depth items, it drops the oldest of them and returns true.
func (q *Newest[K, M]) Push(key K, depth int, meta M, payload []byte) (replaced bool) {
	if q.byKey == nil {
		q.byKey = map[K]chain[K, M]{}
	}
	if replaced = q.byKey[key].len >= depth; replaced {
		q.dropOldest(key)
	}
	n := q.spare
	if n == nil {
		n = &node[K, M]{}
	}
	q.spare = n.next
	*n = node[K, M]{Item: Item[M]{meta, append(n.Payload[:0], payload...)}, key: key, previous: q.last}
	if q.last == nil {
		q.first = n
	} else {
		q.last.next = n
	}
	c := q.byKey[key]
	if c.last == nil {
		c.first = n
	} else {
		c.last.nextOfKey = n
	}
	c.last, c.len = n, c.len+1
	q.byKey[key], q.last, q.len, q.bytes = c, n, q.len+1, q.bytes+n.cost()
	return replaced
}

// Front returns the oldest item, or nil. It is valid until the queue changes.
func (q *Newest[K, M]) Front() *Item[M] {
	if q.first == nil {
		return nil
	}
	return &q.first.Item
}

// Pop drops the oldest item, which must exist.
func (q *Newest[K, M]) Pop() { q.dropOldest(q.first.key) }

func (q *Newest[K, M]) dropOldest(key K) {
	c := q.byKey[key]
	n := c.first
	if c.first, c.len = n.nextOfKey, c.len-1; c.len == 0 {
		delete(q.byKey, key)
	} else {
		q.byKey[key] = c
	}
	if n.previous == nil {
		q.first = n.next
	} else {
		n.previous.next = n.next
	}
	if n.next == nil {
		q.last = n.previous
	} else {
		n.next.previous = n.previous
	}
	q.len, q.bytes = q.len-1, q.bytes-n.cost()
	*n = node[K, M]{Item: Item[M]{Payload: n.Payload}, next: q.spare}
	q.spare = n
}
