package role

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTheTrueOffsetIsWithinTheStatedError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.Int64Range(-int64(time.Hour), int64(time.Hour)).Draw(t, "offset")
		ppm := rapid.Int64Range(-99, 99).Draw(t, "drift")
		theirs := func(ours int64) int64 { return ours + start + ours*ppm/1e6 }
		delay := rapid.Int64Range(0, int64(20*time.Millisecond))
		var k skew
		now := int64(0)
		for range rapid.IntRange(1, 50).Draw(t, "probes") {
			sent := now
			received := sent + delay.Draw(t, "there")
			answered := received + delay.Draw(t, "held")
			now = answered + delay.Draw(t, "back")
			k.observe(sent, theirs(received), theirs(answered), now)
			now += delay.Draw(t, "pause")
			if wrong := (k.use(now) - time.Duration(theirs(now)-now)).Abs(); wrong > k.worst+2 {
				t.Fatalf("the estimate is %v off, and claims %v", wrong, k.worst)
			}
		}
	})
}

func TestTheQuickestProbeCountsUntilAClockSteps(t *testing.T) {
	var k skew
	k.observe(0, 5010, 5010, 20)
	k.observe(100, 5900, 5900, 910)
	if offset := k.use(1000); offset != 5000 || k.worst > 12 {
		t.Errorf("offset %v ± %v", offset, k.worst)
	}
	k.observe(2000, 9010, 9010, 2020)
	if offset := k.use(2020); offset != 7000 || k.worst < 2000 {
		t.Errorf("after a step: offset %v ± %v", offset, k.worst)
	}
}
