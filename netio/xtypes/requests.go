package xtypes

import (
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
)

// hashesPerRequest keeps a request within one Ethernet frame.
const hashesPerRequest = 64

// requests batches by waiting: the first hash for a peer goes at once, and those that come up before its answer go
// together after it.
type requests struct {
	carrier carrier
	queues  map[*rtps.Peer]*queue
	number  uint32 // of the last request
}

type queue struct {
	unsent  []hash
	awaited uint32 // the number of a request, or 0
	sent    []hash // what that asked for
}

func (r *requests) enqueue(peer *rtps.Peer, h hash) {
	if r.queues[peer] == nil {
		r.queues[peer] = &queue{}
	}
	r.queues[peer].unsent = append(r.queues[peer].unsent, h)
}

// flush sends what is queued for a peer, unless an answer is awaited.
func (r *requests) flush(peer *rtps.Peer) {
	switch q := r.queues[peer]; {
	case q == nil || q.awaited != 0:
	case len(q.unsent) == 0 || !r.send(peer, q.unsent):
		delete(r.queues, peer)
	default:
		*q = queue{awaited: r.number, sent: q.unsent[(len(q.unsent)-1)/hashesPerRequest*hashesPerRequest:]}
	}
}

// flushAll awaits no answer any longer.
func (r *requests) flushAll() {
	for peer, q := range r.queues {
		q.awaited = 0
		r.flush(peer)
	}
}

func (r *requests) send(peer *rtps.Peer, wanted []hash) bool {
	for some := range slices.Chunk(wanted, hashesPerRequest) {
		r.number++
		if !r.carrier.RequestTypes(peer, marshalRequest(r.carrier.Prefix(), peer.Prefix, r.number, some)) {
			return false
		}
	}
	return true
}

// answered notes a reply, and returns what was asked of its sender under that number.
func (r *requests) answered(from *rtps.Peer, number uint32) (asked []hash) {
	for peer, q := range r.queues {
		if q.awaited == number {
			if q.awaited = 0; peer == from {
				asked = q.sent
			}
		}
	}
	return asked
}
