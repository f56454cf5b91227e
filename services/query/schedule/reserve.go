package schedule

import "time"

// The part of a lane's time that hard queries may claim. The rest is for the service's own work and for noise.
const usable = 0.9

// Demand is what a hard query asks of a lane: a run of at most Cost, done within Window of each release.
type Demand struct {
	Cost time.Duration
	// Window is the deadline, or the period if that is shorter.
	Window time.Duration
}

// Peak returns the share of one connection that the demands need at worst, where 1 is all that may be claimed. Up to 1,
// running them earliest deadline first, each to its end, meets every deadline: the densities add up to less than the
// whole, even with the longest less urgent run in the way.
func Peak(demands []Demand) (peak float64) {
	for _, d := range demands {
		var density float64
		var blocking time.Duration
		for _, other := range demands {
			if other.Window <= d.Window {
				density += float64(other.Cost) / float64(other.Window)
			} else {
				blocking = max(blocking, other.Cost)
			}
		}
		peak = max(peak, density+float64(blocking)/float64(d.Window))
	}
	return peak / usable
}
