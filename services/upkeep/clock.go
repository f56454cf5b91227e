package upkeep

import (
	"log/slog"
	"time"
)

// leap is the least by which the time of day has to outrun the monotonic clock to count as having been set.
const leap = 10 * time.Second

// clock tells the time of day, but believes a jump ahead only once nothing from before it can still be young.
type clock struct {
	start   time.Time
	wall    time.Time // at the last reading
	elapsed time.Duration
	jumps   []jump
}

type jump struct {
	at   time.Duration // since start
	from time.Time     // what the time of day would have been then
}

// now returns the time from which to measure an age of keep.
func (c *clock) now(keep time.Duration) time.Time {
	now := time.Now()
	if c.start.IsZero() {
		c.start = now
	}
	return c.read(now.Round(0), now.Sub(c.start), keep)
}

func (c *clock) read(wall time.Time, elapsed, keep time.Duration) time.Time {
	if expected := c.wall.Add(elapsed - c.elapsed); !c.wall.IsZero() && wall.Sub(expected) > leap {
		slog.Warn("the clock has jumped ahead; keep_for goes by the earlier time until that long has passed", "from", expected, "to", wall)
		c.jumps = append(c.jumps, jump{elapsed, expected})
	}
	c.wall, c.elapsed = wall, elapsed
	for _, j := range c.jumps {
		if unjumped := j.from.Add(elapsed - j.at); elapsed-j.at < keep && unjumped.Before(wall) {
			wall = unjumped
		}
	}
	return wall
}
