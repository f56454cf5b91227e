package progress

import (
	"slices"
	"time"
)

// mostSpans bounds what is remembered of a long backlog.
const mostSpans = 256

// span is a stretch of a shard, of which nothing was durable before the time.
type span struct {
	end   int64
	since time.Duration
}

// Backlog says since when each part of a shard has waited for insert.
type Backlog []span

// Update returns the time of the oldest part that still waits, or 0.
func (b *Backlog) Update(committed, end int64, now time.Duration) time.Duration {
	spans := *b
	if len(spans) == 0 || spans[len(spans)-1].end < end {
		spans = append(spans, span{end, now})
	}
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.end <= committed })
	if len(spans) >= mostSpans {
		for i := range len(spans) / 2 {
			spans[i] = span{spans[2*i+1].end, spans[2*i].since}
		}
		spans = spans[:len(spans)/2]
	}
	if *b = spans; len(spans) == 0 {
		return 0
	}
	return spans[0].since
}
