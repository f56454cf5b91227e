package role

import "time"

// Two clocks that nothing steers are taken to drift apart by at most 1 in this many.
const driftOneIn = 10000

// skew estimates how far another machine's clock is ahead of ours. A probe and its answer each take some time, so
// the true offset lies within half of their sum around the estimate, whatever the two ways are like.
type skew struct {
	known         bool
	offset, bound time.Duration
	at            int64
	// worst is the largest error that any use may have had.
	worst time.Duration
}

// observe takes a probe's four times, of which the middle two are the other clock's.
func (k *skew) observe(sent, received, answered, returned int64) {
	there, back := time.Duration(received-sent), time.Duration(returned-answered)
	offset, bound := (there-back)/2, (there+back)/2+1+time.Duration(returned-sent)/driftOneIn
	if bound <= 0 { // a clock was stepped during this very probe
		return
	}
	old := k.boundAt(returned)
	if jump := (offset - k.offset).Abs(); k.known && jump > bound+old {
		k.worst = max(k.worst, jump+bound) // a clock was stepped, and we cannot tell when
	} else if k.known && bound >= old {
		return
	}
	k.known, k.offset, k.bound, k.at = true, offset, bound, returned
}

func (k *skew) boundAt(now int64) time.Duration {
	return k.bound + time.Duration(now-k.at).Abs()/driftOneIn
}

// use returns what to add to a time of ours to get the other clock's.
func (k *skew) use(now int64) time.Duration {
	if k.known {
		k.worst = max(k.worst, k.boundAt(now))
	}
	return k.offset
}
