package port

import (
	"math"
	"time"

	"github.com/sqlbusrt/sqlbusrt/rt"
)

// A tag is what the eBPF program leaves in a frame's stamp:
//
//	bit 62      set, which no real stamp has before the year 2116
//	bits 61-46  the size of the datagrams coalesced in the frame, or 0
//	bits 45-0   the low bits of CLOCK_MONOTONIC, which wrap in 19 hours
const (
	tagMark      = 1 << 62
	tagClockBits = 46

	// clockStep is the least change in UTC's offset that is taken for a step and not for noise in reading it.
	clockStep = 5 * time.Microsecond
)

// tagClock turns tags into UTC. Slewing moves both clocks alike, so their offset changes only when UTC is
// stepped; holding it between steps keeps intervals exact.
type tagClock struct {
	now, offset int64
}

// update must be called after the tags to be read were made.
func (c *tagClock) update() {
	c.now = int64(rt.Now())
	if time.Duration(time.Now().UnixNano()-c.now-c.offset).Abs() < clockStep {
		return
	}
	// The tightest of a few readings is one that nothing interrupted.
	tightest := time.Duration(math.MaxInt64)
	for range 4 {
		before, utc, after := rt.Now(), time.Now().UnixNano(), rt.Now()
		offset := utc - int64(before+after)/2
		if after-before < tightest {
			tightest, c.offset = after-before, offset
		}
	}
}

// read returns the stamp and segment size of a message from the raw socket.
func (c *tagClock) read(message control) (Stamp, int) {
	tag := message.software
	if tag&tagMark == 0 {
		return message.stamp(), 0
	}
	age := (c.now - tag) << (64 - tagClockBits) >> (64 - tagClockBits)
	stamp := Stamp{UnixNano: c.now - age + c.offset, Source: StampEBPF}
	return message.preferHardware(stamp), int(uint16(tag >> tagClockBits))
}
