package events

import "sort"

const (
	unknown = -1

	tailBytes  = 8 << 20
	batchBytes = 1 << 20
)

// tail holds every event with an id above floor and up to tip, the newest id.
type tail struct {
	floor, tip int64
	events     []Event
	bytes      int
}

func sizeOf(e Event) int {
	const fixed = 80
	return fixed + len(e.Topic) + len(e.JSON)
}

// add appends events and forgets the oldest beyond tailBytes.
func (t *tail) add(events []Event) {
	for _, e := range events {
		t.events, t.tip, t.bytes = append(t.events, e), e.ID, t.bytes+sizeOf(e)
	}
	for t.bytes > tailBytes {
		t.floor, t.bytes = t.events[0].ID, t.bytes-sizeOf(t.events[0])
		t.events[0] = Event{}
		t.events = t.events[1:]
	}
}

// read copies a batch of a topic's events above after, and returns the id up to which it is complete.
func (t *tail) read(topic string, after int64) (batch []Event, reached int64) {
	var bytes int
	for _, e := range t.events[sort.Search(len(t.events), func(i int) bool { return t.events[i].ID > after }):] {
		if topic != "" && e.Topic != topic {
			continue
		}
		if batch, bytes = append(batch, e), bytes+sizeOf(e); bytes >= batchBytes {
			return batch, e.ID
		}
	}
	return batch, t.tip
}
