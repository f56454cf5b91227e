package rtps

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// letters takes the first byte of a payload for its key. Its hashes cannot be turned back into keys.
type letters struct{}

func (letters) OfSample(payload []byte) (Key, []byte, error) {
	if len(payload) == 0 {
		return Key{}, nil, errors.New("empty")
	}
	return Key{payload[0]}, payload[:1], nil
}

func (l letters) OfKey(serialised []byte) (Key, []byte, error) { return l.OfSample(serialised) }
func (l letters) OfHash(Key) (Key, []byte, error)              { return l.OfSample(nil) }

// say writes samples such as "a1", and ends such as "a dispose".
func (n *network) say(w *Writer, words ...string) {
	ends := map[string]wire.End{" dispose": wire.Disposed, " unregister": wire.Unregistered, " drop": gone, " dispose by hash": wire.Disposed}
	for _, word := range words {
		key := Key{word[0]}
		n.await("room to write", func() bool { return w.MakeRoom(4) })
		switch end := ends[word[1:]]; {
		case end == 0:
			w.Add(int64(n.now), key, []byte(word+"  "))
		case strings.HasSuffix(word, "hash"):
			w.End(int64(n.now), key, end, key[:])
		default:
			w.End(int64(n.now), key, end, append(key[:], word[:4]...))
		}
		w.Push()
		n.run(2 * latency)
	}
}

// observer is a reader that applies its policies, and writes down what gets through.
type observer struct {
	*Instances
	t     testing.TB
	heard []string
}

type observed struct {
	Discard
	*observer
	source *Source
}

func (o observed) Deliver(s *Sample) bool {
	if s.Gone {
		o.source.End(s)
	} else if _, admitted := o.source.Admit(s); admitted {
		o.heard = append(o.heard, string(s.Payload[:2]))
	}
	return true
}

func (n *network) observe(p *Participant, e *wire.Endpoint) *observer {
	o := &observer{t: n.t}
	e.Traits |= wire.AnyType
	o.Instances = p.NewInstances(e, letters{}, func(notice Notice) {
		o.heard = append(o.heard, strings.TrimSpace(string(notice.Serialised)+" "+notice.Change.String()))
	})
	p.AddReader(e, Options{}, func(writer *Remote, link Link) func() {
		source := o.Add(writer.Endpoint)
		in := p.Connect(link, observed{observer: o, source: source})
		return func() {
			in.Close()
			source.Remove()
		}
	})
	return o
}

// expect checks what was heard since the last call.
func (o *observer) expect(want ...string) {
	o.t.Helper()
	if !slices.Equal(o.heard, want) {
		o.t.Errorf("heard %q, want %q", o.heard, want)
	}
	o.heard = nil
}

// publisher adds a writer on a node of its own, and waits until it has a reader.
func (n *network) publisher(change ...func(*wire.Endpoint)) *Writer {
	w := n.join().AddWriter(endpoint(change...), Options{}, WriterConfig{Backlog: 1 << 20}).Writer
	n.awaitReaders(w, 1)
	n.run(10 * latency)
	return w
}
