package rtps

import (
	"math/bits"
	"slices"
)

const (
	// Samples that are next in line have a budget of their own, so that neither kind starves the other.
	nextBudget  = 3 * MaxSampleSize
	earlyBudget = MaxSampleSize
	spareBudget = 2 * MaxSampleSize

	smallestClass = 7
	heldOverhead  = 192
)

// held is a sample that cannot be delivered yet, because it is incomplete or early or its sink is full.
type held struct {
	Sample
	lost Cause // when set, there is no sample, and never will be

	fragmentSize uint32
	missing      int
	have         []uint64 // a bit for each fragment, counted from 0

	keyHash [16]byte
	class   int
	account *int
	buffer  []byte
}

// pool recycles held samples by size class, within a budget shared by all of an engine's readers.
type pool struct {
	free                           [32][]*held
	usedByNext, usedByEarly, spare int
}

func classCost(class int) int { return 1<<class + heldOverhead }

// get returns nil when the budget is spent; the writer will send the sample again.
func (p *pool) get(size int, nextInLine bool) *held {
	class := max(smallestClass, bits.Len(uint(max(size, 1)-1)))
	cost, used, budget := classCost(class), &p.usedByEarly, earlyBudget
	if nextInLine {
		used, budget = &p.usedByNext, nextBudget
	}
	if *used+cost > budget {
		return nil
	}
	*used += cost
	var h *held
	if n := len(p.free[class]); n > 0 {
		h = p.free[class][n-1]
		p.free[class] = slices.Delete(p.free[class], n-1, n)
		p.spare -= cost
		*h = held{class: class, buffer: h.buffer, have: h.have[:0]}
	} else {
		h = &held{class: class, buffer: make([]byte, 1<<class)}
	}
	h.Payload, h.account = h.buffer[:size], used
	return h
}

func (p *pool) put(h *held) {
	cost := classCost(h.class)
	*h.account -= cost
	if p.spare+cost <= spareBudget {
		p.spare += cost
		p.free[h.class] = append(p.free[h.class], h)
	}
}

// describe copies all of s but its payload.
func (h *held) describe(s *Sample) {
	h.Seq, h.Time, h.Stamp = s.Seq, s.Time, s.Stamp
	h.Gone, h.End, h.Whole = s.Gone, s.End, s.Whole
	if s.KeyHash != nil {
		h.KeyHash = h.keyHash[:copy(h.keyHash[:], s.KeyHash)]
	}
}

func (h *held) fragments() int {
	return (len(h.Payload) + int(h.fragmentSize) - 1) / int(h.fragmentSize)
}

func (h *held) expectFragments(size uint32) {
	h.fragmentSize = size
	h.missing = h.fragments()
	words := (h.missing + 63) / 64
	h.have = slices.Grow(h.have, words)[:words]
	clear(h.have)
}

func (h *held) has(fragment int) bool { return h.have[fragment/64]&(1<<(fragment%64)) != 0 }

// fill copies in whole fragments, from the one numbered first.
func (h *held) fill(first int, data []byte) {
	size := int(h.fragmentSize)
	copy(h.Payload[first*size:], data)
	for i := first; (i-first)*size < len(data); i++ {
		if !h.has(i) {
			h.have[i/64] |= 1 << (i % 64)
			h.missing--
		}
	}
}
