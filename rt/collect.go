package rt

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

// leastThreshold is the runtime's own smallest heap goal.
const leastThreshold = 4 << 20

var (
	threshold   atomic.Int64
	followingGC sync.Once
)

// CollectOnlyAbove turns garbage collection off until the heap reaches about that many bytes, so that a process
// which hardly allocates is never stalled and one that does still stays bounded. If live data outgrows half the
// threshold, collections come when the heap has doubled. It overrides GOGC and GOMEMLIMIT.
func CollectOnlyAbove(bytes int64) {
	threshold.Store(max(bytes, leastThreshold))
	setMemoryLimit()
	debug.SetGCPercent(-1)
	followingGC.Do(followGC)
}

// followGC moves the limit after every collection. Under a fixed one that live data has reached, the collector
// would run without pause.
func followGC() {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		followGC()
		setMemoryLimit()
	}, struct{}{})
}

func setMemoryLimit() {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	// The runtime's limit counts its own memory as well as the heap.
	heap, overhead := max(threshold.Load(), 2*value(0)), value(1)-value(2)-value(3)-value(4)
	debug.SetMemoryLimit(max(heap, heap+overhead)) // The sum can overflow.
}
