// Package progress is the journal's news of how far each topic's durable samples are in the database.
package progress

import (
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/link"
)

// Socket is the stream socket on which the journal sends news as lines of JSON.
// It answers each byte that it gets with one more line.
const Socket = "progress"

// LongAgo stands for a time before the journal started.
const LongAgo time.Duration = -1 << 62

// news is what has changed since the last. The first has every topic.
type news struct {
	Topics map[string]Topic `json:",omitempty"`
	// Asked counts the bytes that had come before this news was gathered.
	Asked uint64 `json:",omitempty"`
}

// Topic is how far a topic's durable samples are in the database.
type Topic struct {
	// Behind is when, by rt.Now, the oldest sample that is not a row yet became durable. It is 0 if there is none.
	Behind time.Duration `json:",omitempty"`
	link.Stored
}
