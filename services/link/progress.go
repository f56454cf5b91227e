package link

import "time"

// Progresses is the stream socket on which the journal sends a Progress, as a line of JSON, whenever there is news.
// It answers each byte that it gets with one more of them.
const Progresses = "progress"

// LongAgo stands for a time before the journal started.
const LongAgo time.Duration = -1 << 62

// Progress is the news of the recording since the last one. The first has every topic.
type Progress struct {
	Topics map[string]TopicProgress `json:",omitempty"`
	// Asked counts the bytes that had come before this news was gathered.
	Asked uint64 `json:",omitempty"`
}

// TopicProgress is how far a topic's durable samples are in the database.
type TopicProgress struct {
	// Behind is when, by rt.Now, the oldest sample that is not a row yet became durable. It is 0 if there is none.
	Behind time.Duration `json:",omitempty"`
	Stored
}

// Stored is what insert has done for a topic since it started.
type Stored struct {
	Batches int64 `json:",omitempty"` // that had samples
	Tables  int64 `json:",omitempty"` // that it has looked up, made or changed
	// Newest is the latest source time, or the arrival where that was earlier, in nanoseconds since 1970.
	Newest int64 `json:",omitempty"`
}
