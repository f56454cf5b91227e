package progress

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestBacklogIsNeverThoughtYoungerThanItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The byte at offset n becomes durable at the time n+1.
		var b Backlog
		var committed, end int64
		for _, step := range rapid.SliceOfN(rapid.Int64Range(-40, 700), 1, 20).Draw(t, "steps") {
			committed = min(end, committed+max(0, -20*step))
			since := b.Update(committed, end, time.Duration(end))
			for range max(0, step) {
				end++
				since = b.Update(committed, end, time.Duration(end))
			}
			exact := end <= mostSpans-1
			if oldest := time.Duration(committed + 1); (since == 0) != (committed == end) || since > oldest || exact && since != 0 && since != oldest || len(b) >= mostSpans {
				t.Fatalf("%d to %d wait since %d, in %d spans", committed, end, since, len(b))
			}
		}
	})
}
