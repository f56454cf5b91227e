package insert

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/services/catalog"
	"github.com/sqlbusrt/sqlbusrt/services/latest"
	"github.com/sqlbusrt/sqlbusrt/services/shard"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// typeIndex finds a topic's types among the journal's streams, which outlast their samples.
type typeIndex struct {
	folder shard.Folder
	types  *catalog.Catalog

	mu      sync.Mutex
	read    map[uint64]bool        // a description never changes
	byTopic map[string][]described // the newest first
}

type described struct {
	shard.Stream
	id    uint64
	since time.Time
}

func newTypeIndex(folder shard.Folder, types *catalog.Catalog) *typeIndex {
	return &typeIndex{folder: folder, types: types, read: map[uint64]bool{}, byTopic: map[string][]described{}}
}

// of is a latest.Types.
func (x *typeIndex) of(topic string) (streams []store.Stream, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.update(); err != nil {
		return nil, err
	}
	var unknown error
	for _, d := range x.byTopic[topic] {
		layout, err := x.types.Layout(d.TypeName, d.IDL)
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

func (x *typeIndex) update() error {
	streams, err := x.folder.Streams()
	for id, since := range streams {
		if x.read[id] {
			continue
		}
		stream, err := x.folder.Stream(id)
		if err != nil {
			continue // its loader reports it, and it must not stand in the way of other topics
		}
		all := append(x.byTopic[stream.Topic], described{stream, id, since})
		slices.SortStableFunc(all, func(a, b described) int { return b.since.Compare(a.since) })
		x.read[id], x.byTopic[stream.Topic] = true, all
	}
	return err
}
