package xtypes

import (
	"crypto/md5"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const tick = 100 * time.Millisecond

type request struct {
	to     *rtps.Peer
	number uint32
	wanted []hash
}

// fake is a Client whose peers and clock the test plays.
type fake struct {
	*Client
	t        testing.TB
	now      time.Time
	peers    map[wire.Prefix]*rtps.Peer
	deaf     bool
	objects  map[hash][]byte // what every peer has
	requests []request       // not yet answered
	results  []result
}

func newFake(t testing.TB) *fake {
	f := &fake{t: t, now: time.Unix(1, 0), peers: map[wire.Prefix]*rtps.Peer{}, objects: map[hash][]byte{}}
	f.Client = newClient(f, func(_ string, t *types.Type, err error) { f.results = append(f.results, result{t, err}) })
	return f
}

func (f *fake) Prefix() wire.Prefix               { return wire.Prefix{} }
func (f *fake) Peers() map[wire.Prefix]*rtps.Peer { return f.peers }

func (f *fake) RequestTypes(peer *rtps.Peer, payload []byte) bool {
	if f.deaf {
		return false
	}
	s := newStream(payload[4:], false)
	s.take(20)
	r := request{to: peer, number: s.uint32()}
	s.text()
	s.delimited(func() {
		s.expect(getTypes, "operation")
		s.member(memberTypeIDs, func() { s.sequence(func() { r.wanted = append(r.wanted, s.name().hash) }) })
	})
	must(f.t, s.err)
	f.requests = append(f.requests, r)
	return true
}

func (f *fake) join() *rtps.Peer {
	peer := &rtps.Peer{Participant: &wire.Participant{Prefix: wire.Prefix{byte(len(f.peers) + 1)}}}
	f.peers[peer.Prefix] = peer
	return peer
}

func (f *fake) ask(peer *rtps.Peer, information []byte) {
	f.Ask(&rtps.Remote{Peer: peer, Endpoint: &wire.Endpoint{TypeInformation: string(information)}})
}

// answer answers the oldest request, and returns it.
func (f *fake) answer() request {
	r := f.requests[0]
	f.requests = f.requests[1:]
	var pairs [][]byte
	for _, h := range r.wanted {
		if data := f.objects[h]; data != nil {
			pairs = append(pairs, encode(uint8(kindComplete), h, sized{data[4:]}))
		}
	}
	f.onReply(r.to, reply(r.number, 0, pairs...))
	return r
}

func (f *fake) answerAll() (count int) {
	for ; len(f.requests) > 0; count++ {
		f.answer()
	}
	return count
}

func (f *fake) pass(d time.Duration) {
	for end := f.now.Add(d); f.now.Before(end); f.now = f.now.Add(tick) {
		f.Tend(f.now)
	}
}

// outcome returns the one result, after which nothing may be left in the client.
func (f *fake) outcome() result {
	f.t.Helper()
	f.pass(time.Minute)
	if len(f.results) != 1 {
		f.t.Fatalf("results: %v", f.results)
	}
	if len(f.lookups)+len(f.parts)+len(f.queues)+f.holds+f.bytes != 0 {
		f.t.Errorf("left behind: %+v", f.Client)
	}
	return f.results[0]
}

func (f *fake) expectError(text string) {
	f.t.Helper()
	if r := f.outcome(); r.err == nil || r.typ != nil || !strings.Contains(r.err.Error(), text) {
		f.t.Errorf("got %v, want an error with %q", r, text)
	}
}

// These describe XCDR2 for encode. Anything else is an integer, or bytes.
type (
	values []any
	sized  []any // they follow their size
)

func encode(list ...any) []byte { return appendValues(nil, list) }

func appendValues(b []byte, list []any) []byte {
	for _, v := range list {
		switch v := v.(type) {
		case values:
			b = appendValues(b, v)
		case sized:
			b = appendSized(b, encode(v...))
		case string:
			b = appendSized(b, []byte(v+"\x00"))
		case int:
			b = le.AppendUint32(aligned(b), uint32(v))
		case uint16:
			b = le.AppendUint16(append(b, make([]byte, len(b)&1)...), v)
		case [][]byte: // pairs, whose padding depends on where they start
			for _, pair := range v {
				b = appendSized(append(b, pair[:15]...), pair[20:])
			}
		default:
			b, _ = binary.Append(b, le, v)
		}
	}
	return b
}

func reply(number uint32, exception int, pairs ...[]byte) []byte {
	out := sized{(lengthFollows+1)<<lengthCodeShift | memberTypes, sized{len(pairs), pairs}}
	return encode([]byte{0, plainCDR2 + 1, 0, 0}, [20]byte{}, int(number), exception, sized{getTypes, sized{0, out}})
}

func information(root values, within ...values) []byte {
	list := sized{len(within)}
	for _, id := range within {
		list = append(list, sized{id, 0})
	}
	return encode(sized{(lengthFollows+1)<<lengthCodeShift | memberComplete, sized{sized{root, 0}, len(within), list}})
}

var (
	none          = values{uint8(kindNone)}
	long          = values{uint8(0x04)}
	noAnnotations = [2]byte{}
)

// define gives the peers an object, and returns its identifier.
func (f *fake) define(kind uint8, body ...any) values {
	data := encode(sized{uint8(kindComplete), kind, values(body)})
	sum := md5.Sum(data)
	h := hash(sum[:len(hash{})])
	f.objects[h] = data
	return values{uint8(kindComplete), h}
}

func field(name string, id values) sized { return sized{0, uint16(0), id, name, noAnnotations} }

func (f *fake) derive(name string, base values, fields ...any) values {
	return f.define(kindStruct, uint16(flagFinal), sized{base, noAnnotations, name}, sized(slices.Insert(fields, 0, any(len(fields)))))
}

func (f *fake) structOf(name string, id values) values { return f.derive(name, none, field("x", id)) }
