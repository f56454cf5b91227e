package insert

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/services/catalog"
	"github.com/sqlbusrt/sqlbusrt/services/latest"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const watchTypesEvery = time.Second

// typeIndex finds a topic's types among the journal's streams, which outlast their samples.
type typeIndex struct {
	folder  shard.Folder
	catalog *catalog.Catalog

	mu      sync.Mutex
	byID    map[uint64]described   // a description never changes
	byTopic map[string][]described // the newest first
	changed chan struct{}          // closed and replaced when other types are known
}

type described struct {
	shard.Stream
	id    uint64
	since time.Time
}

func newTypeIndex(folder shard.Folder, known *catalog.Catalog) *typeIndex {
	return &typeIndex{folder: folder, catalog: known, byID: map[uint64]described{}, byTopic: map[string][]described{}, changed: make(chan struct{})}
}

// told returns the IDL that a stream's writer has given, in its announcement or when it was asked.
func (x *typeIndex) told(s shard.Stream) (string, error) {
	if s.TypeID == "" {
		return s.IDL, nil
	}
	return x.folder.Learned(s.TypeID)
}

func (x *typeIndex) layout(s shard.Stream) (*cdr.Layout, error) {
	told, err := x.told(s)
	if err != nil {
		return nil, err
	}
	return x.catalog.Layout(s.TypeName, told)
}

// nextChange returns a channel that is closed once a type has been learned, added, changed or removed.
func (x *typeIndex) nextChange() <-chan struct{} {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.changed
}

// watch runs until ctx ends.
func (x *typeIndex) watch(ctx context.Context) {
	var learned int
	for tick := time.Tick(watchTypesEvery); ctx.Err() == nil; <-tick {
		changed, err := x.catalog.Refresh()
		if err != nil {
			slog.Error("keeping the types as they were", "error", err)
		}
		if count, _ := x.folder.LearnedCount(); changed || count != learned {
			learned = count
			x.mu.Lock()
			close(x.changed)
			x.changed = make(chan struct{})
			x.mu.Unlock()
		}
	}
}

// of is a latest.Types.
func (x *typeIndex) of(topic string) (streams []store.Stream, err error) {
	if err := x.scan(); err != nil {
		return nil, err
	}
	var unknown error
	for _, d := range x.streams(topic) {
		layout, err := x.layout(d.Stream)
		if unknown = cmp.Or(unknown, err); err == nil {
			streams = append(streams, store.Stream{ID: d.id, Layout: layout})
		}
	}
	// The first names the key, which one writer that states none must not take away.
	keyed := func(s store.Stream) bool {
		return slices.ContainsFunc(s.Layout.Leaves, func(l cdr.Leaf) bool { return l.Key })
	}
	if first := slices.IndexFunc(streams, keyed); first > 0 {
		streams[0], streams[first] = streams[first], streams[0]
	}
	switch {
	case streams != nil:
		return streams, nil
	case unknown != nil:
		return nil, latest.Refusal(fmt.Sprintf("topic %q is stored raw, without fields or a key, because %v", topic, unknown))
	}
	return nil, latest.Refusal(fmt.Sprintf("no topic %q has been recorded: `sqlbus topics` lists them", topic))
}

// streams returns those of the topic that scan or enter have met.
func (x *typeIndex) streams(topic string) []described {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.byTopic[topic])
}

func (x *typeIndex) scan() error {
	ids, err := x.folder.Streams()
	for _, id := range ids {
		_, _ = x.enter(id) // its loader reports an error, which must not stand in the way of other topics
	}
	return err
}

func (x *typeIndex) enter(id uint64) (d described, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if d, known := x.byID[id]; known {
		return d, nil
	}
	d = described{id: id, since: x.folder.DescribedAt(id)}
	if d.Stream, err = x.folder.Stream(id); err != nil {
		return d, err
	}
	all := append(x.byTopic[d.Topic], d)
	slices.SortStableFunc(all, func(a, b described) int { return b.since.Compare(a.since) })
	x.byID[id], x.byTopic[d.Topic] = d, all
	return d, nil
}
