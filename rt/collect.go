package rt

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// leastThreshold is the runtime's own smallest heap goal.
const leastThreshold = 4 << 20

// collector is global because the runtime's settings are.
var collector struct {
	sync.Mutex
	threshold int64 // 0 until CollectOnlyAbove is called
}

// CollectOnlyAbove turns garbage collection off until the heap reaches about that many bytes, so that a process
// which hardly allocates is never stalled and one that does still stays bounded. If live data outgrows half the
// threshold, collections come when the heap has doubled. It overrides GOGC and GOMEMLIMIT.
func CollectOnlyAbove(bytes int64) {
	collector.Lock()
	defer collector.Unlock()
	if collector.threshold == 0 {
		followGC()
	}
	collector.threshold = max(bytes, leastThreshold)
	setMemoryLimit()
	debug.SetGCPercent(-1)
}

// followGC moves the limit after every collection. Under a fixed one that live data has reached, the collector
// would run without pause.
func followGC() {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		collector.Lock()
		defer collector.Unlock()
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
	heap, overhead := max(collector.threshold, 2*value(0)), value(1)-value(2)-value(3)-value(4)
	debug.SetMemoryLimit(max(heap, heap+overhead)) // The sum can overflow.
}
