package latest

import (
	"container/list"
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	mostKeys  = 65536
	mostBytes = 64 << 20
	// A larger row is read from its table for each ask, so that one key cannot push all others out.
	largestShare = 16

	parallelSearches = 4
	searchLimit      = 10 * time.Second // with the wait for a turn
)

// Types lists the types that a topic has been written with, the newest first. Its error is a Refusal if
// there is none that can be decoded.
type Types func(topic string) ([]store.Stream, error)

// Cache keeps the newest row of each key that has been asked about lately.
//
// A key is entered before its table is searched, and a batch is applied after its commit. So each row is seen
// by one of the two at least, and since the newer always wins, their order does not matter.
type Cache struct {
	store               *store.Store
	types               Types
	searches            chan struct{}
	mostKeys, mostBytes int

	mu     sync.Mutex
	topics map[string]*topic
	recent list.List // of *entry, the last asked first
	bytes  int
}

// loading is something that the first asker fetches while the others wait.
type loading struct {
	done chan struct{}
	err  error
}

type topic struct {
	loading
	name   string
	finder *store.Finder // nil while loading, and if nothing has been stored
	keys   map[store.Key]*entry
}

type entry struct {
	loading
	topic *topic
	key   store.Key
	row   *store.Row // replaced, never changed
	size  int
	place *list.Element // nil once evicted
}

// New returns an empty cache.
func New(s *store.Store, types Types) *Cache {
	return &Cache{
		store: s, types: types, searches: make(chan struct{}, parallelSearches),
		mostKeys: mostKeys, mostBytes: mostBytes, topics: map[string]*topic{},
	}
}

func (c *Cache) ask(ctx context.Context, name string, values []string) (*store.Row, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, err := c.topic(ctx, name)
	if err != nil || t.finder == nil {
		return &store.Row{}, err
	}
	key, err := t.finder.ParseKey(values)
	if err != nil {
		return nil, Refusal(err.Error())
	}
	e := t.keys[key]
	if e == nil {
		e = c.seed(ctx, t, key)
	} else {
		c.recent.MoveToFront(e.place)
		c.await(&e.loading)
	}
	return e.row, e.err
}

// topic returns a topic that is in the cache, or one that has no Finder.
func (c *Cache) topic(ctx context.Context, name string) (*topic, error) {
	for {
		t := c.topics[name]
		if t == nil {
			t = &topic{name: name, keys: map[store.Key]*entry{}}
			c.topics[name] = t
			var finder *store.Finder
			c.load(ctx, &t.loading, func(ctx context.Context) error {
				streams, err := c.types(name)
				if err == nil {
					finder, err = c.store.Finder(ctx, name, streams)
				}
				return err
			})
			if t.finder = finder; finder == nil {
				c.drop(t)
			}
		}
		// One that was dropped meanwhile may describe tables as they no longer are.
		if c.await(&t.loading); t.finder == nil || c.topics[name] == t {
			return t, t.err
		}
	}
}

func (c *Cache) seed(ctx context.Context, t *topic, key store.Key) *entry {
	e := &entry{topic: t, key: key}
	t.keys[key], e.place = e, c.recent.PushFront(e)
	var row *store.Row
	c.load(ctx, &e.loading, func(ctx context.Context) (err error) {
		row, err = t.finder.Search(ctx, key)
		return err
	})
	switch {
	case e.err != nil:
		// The table may have changed under the Finder, which is worth keeping only for keys that it serves.
		if c.evict(e); len(t.keys) == 0 {
			c.drop(t)
		}
	case e.row == nil || row.Cells != nil && row.Rank.After(e.row.Rank):
		c.keep(e, row)
	}
	return e
}

// load runs fetch without the lock.
func (c *Cache) load(ctx context.Context, l *loading, fetch func(context.Context) error) {
	l.done = make(chan struct{})
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, searchLimit)
	defer cancel()
	var err error
	select {
	case c.searches <- struct{}{}:
		err = fetch(ctx)
		<-c.searches
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the database has not found the sample within %v", searchLimit)
	}
	c.mu.Lock()
	close(l.done)
	l.done, l.err = nil, err
}

// await gives up the lock for as long as something is loading.
func (c *Cache) await(l *loading) {
	if done := l.done; done != nil {
		c.mu.Unlock()
		<-done
		c.mu.Lock()
	}
}

// keep gives an entry a row, and makes room for that.
func (c *Cache) keep(e *entry, row *store.Row) {
	const entrySize, cellSize = 300, 32 // roughly, beside their contents
	if e.row = row; e.place == nil {
		return
	}
	c.bytes -= e.size
	e.size = entrySize + len(e.key)
	for _, cell := range row.Cells {
		e.size += cellSize + len(cell)
	}
	if c.bytes += e.size; e.size > c.mostBytes/largestShare {
		c.evict(e)
	}
	for c.bytes > c.mostBytes || c.recent.Len() > c.mostKeys {
		c.evict(c.recent.Back().Value.(*entry))
	}
}

func (c *Cache) evict(e *entry) {
	if e.place != nil {
		c.recent.Remove(e.place)
		delete(e.topic.keys, e.key)
		c.bytes, e.place = c.bytes-e.size, nil
	}
}

func (c *Cache) drop(t *topic) {
	for _, e := range t.keys {
		c.evict(e)
	}
	if c.topics[t.name] == t {
		delete(c.topics, t.name)
	}
}

// Forget drops what is kept of a topic, or of all for "", whose tables may have changed other than through Apply.
func (c *Cache) Forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for known, t := range c.topics {
		if name == "" || name == known {
			c.drop(t)
		}
	}
}

// Expect says, before any of them is committed, which table a stream's samples go to.
func (c *Cache) Expect(name string, stream uint64, table *store.Table) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.topics[name]; t != nil && (t.finder == nil || !t.finder.Knows(stream, table)) {
		c.drop(t)
	}
}

// Apply takes the samples of a stream that have just been committed as rows. It does not look at them unless
// the topic has been asked about. Their payloads must last until it returns.
func (c *Cache) Apply(name string, stream uint64, samples iter.Seq[*store.Sample]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.topics[name]
	if t == nil || len(t.keys) == 0 {
		return
	}
	newest := map[*entry]store.Sample{}
	var key []byte
	for s := range samples {
		var keyed bool
		if key, keyed = t.finder.AppendKey(key[:0], stream, s); !keyed {
			continue
		}
		if e := t.keys[store.Key(key)]; e != nil {
			if rival, found := newest[e]; !found || s.Rank().After(rival.Rank()) {
				newest[e] = *s
			}
		}
	}
	for e, s := range newest {
		if e.row == nil || e.row.Cells == nil || s.Rank().After(e.row.Rank) {
			c.keep(e, t.finder.Row(stream, &s))
		}
	}
}
