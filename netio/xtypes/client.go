// Package xtypes learns the types of foreign writers from their participants, by the TypeLookup service of
// DDS-XTypes 1.3. It uses only the operation getTypes, which is all that some peers have:
//
//	announced hashes ─▶ request ─▶ reply ─▶ objects, checked against their hashes ─▶ build ─▶ types.Type
//	                       ▲───── the hashes that they use ─────┘
package xtypes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const (
	firstRepeat = 200 * time.Millisecond // it doubles
	maxRepeats  = 5                      // about 13 seconds in all
	maxPeers    = 8                      // remembered for one lookup
)

var (
	errLeft      = errors.New("the writer's participant left before it described the type")
	errNoService = errors.New("the writer's participant takes no TypeLookup requests")
	errSilent    = errors.New("the writer's participant did not describe the type when asked")
)

// carrier is what a Client needs of a participant.
type carrier interface {
	Prefix() wire.Prefix
	Peers() map[wire.Prefix]*rtps.Peer
	RequestTypes(peer *rtps.Peer, payload []byte) bool
}

// Client looks types up. It keeps nothing of a lookup that has ended.
type Client struct {
	learned func(id string, t *types.Type, err error)
	lookups map[string]*lookup
	ended   []*lookup // and not yet reported
	store
	requests
}

// lookup is the search for one announced type.
type lookup struct {
	id    string
	root  hash
	peers []*rtps.Peer // that have the type; the first is being asked

	parts   map[hash]bool // true if the type is known to use it, false if it was only announced
	missing int           // of the former
	err     error         // ends the lookup
	fault   error         // the likely reason, should it time out

	repeats  int
	repeatAt time.Time
}

// NewClient takes over p.OnTypeReply. All calls and callbacks run with the bus locked. learned is called once for
// each lookup, never from within Ask, with the type or with why it cannot be had.
func NewClient(p *rtps.Participant, learned func(id string, t *types.Type, err error)) *Client {
	c := newClient(p, learned)
	p.OnTypeReply = c.onReply
	return c
}

func newClient(p carrier, learned func(id string, t *types.Type, err error)) *Client {
	return &Client{
		learned: learned, lookups: map[string]*lookup{},
		store: store{parts: map[hash]*part{}}, requests: requests{carrier: p, queues: map[*rtps.Peer]*queue{}},
	}
}

// Ask starts a lookup of the writer's type, if it announces one. It does nothing while one for the same id is under
// way, except note that this peer has it too.
func (c *Client) Ask(writer *rtps.Remote) {
	root, within := announced(writer.Endpoint)
	id := root.id()
	if id == "" {
		return
	}
	if l := c.lookups[id]; l != nil {
		if !slices.Contains(l.peers, writer.Peer) {
			l.peers = append(l.peers[:min(len(l.peers), maxPeers-1)], writer.Peer)
		}
		return
	}
	l := &lookup{id: id, root: root.hash, peers: []*rtps.Peer{writer.Peer}, parts: map[hash]bool{}}
	c.lookups[id] = l
	if root.kind == kindComponent {
		c.end(l, errRecursive)
		return
	}
	c.need(l, l.root)
	// With these the first reply is usually the last.
	for _, h := range within[:min(len(within), maxParts/2)] {
		c.want(l, h)
	}
	c.endIfWhole(l)
	c.flush(writer.Peer)
}

// want asks for an object, unless it is here or on its way from the same peer. It returns nil if l has ended.
func (c *Client) want(l *lookup, h hash) *part {
	if l.err != nil {
		return nil
	}
	p, err := c.hold(l, h)
	if err != nil {
		c.end(l, err)
	} else if p.object == nil && p.askedOf != l.peers[0] {
		p.askedOf = l.peers[0]
		c.enqueue(p.askedOf, h)
	}
	return p
}

// need makes l wait for an object, and for all that it uses.
func (c *Client) need(l *lookup, h hash) {
	if l.parts[h] {
		return
	}
	if p := c.want(l, h); p != nil {
		l.parts[h] = true
		if l.missing++; p.object != nil {
			c.arrived(l, p.object)
		}
	}
}

func (c *Client) arrived(l *lookup, o *object) {
	l.missing--
	for _, used := range o.uses {
		c.need(l, used)
	}
}

func (c *Client) onReply(from *rtps.Peer, payload []byte) {
	number, err := parseReply(payload, c.onObject)
	for _, h := range c.answered(from, number) {
		if p := c.parts[h]; p != nil && p.object == nil && err != nil {
			p.blame(fmt.Errorf("the peer's reply is of no use: %w", err))
		}
	}
	for peer := range c.queues {
		c.flush(peer)
	}
	c.report()
}

func (c *Client) onObject(h hash, data []byte, big bool) {
	p := c.parts[h]
	if p == nil || p.object != nil {
		return
	}
	if err := c.fill(h, data, big); err != nil {
		p.blame(err) // another peer may do better
		return
	}
	for l := range p.users {
		if l.parts[h] {
			c.arrived(l, p.object)
			c.endIfWhole(l)
		}
	}
}

// Tend repeats requests that went unanswered, and gives up in the end. It is called a few times a second.
func (c *Client) Tend(now time.Time) {
	c.flushAll()
	for _, l := range c.lookups {
		if l.err == nil {
			c.tend(l, now)
		}
	}
	c.report()
}

func (c *Client) tend(l *lookup, now time.Time) {
	asked := l.peers[0]
	l.peers = slices.DeleteFunc(l.peers, func(peer *rtps.Peer) bool { return c.carrier.Peers()[peer.Prefix] != peer })
	switch {
	case len(l.peers) == 0:
		c.end(l, cmp.Or(l.fault, errLeft))
		return
	case l.peers[0] != asked:
		c.repeat(l)
	case l.repeatAt.IsZero():
	case now.Before(l.repeatAt):
		return
	case l.repeats == maxRepeats:
		c.end(l, cmp.Or(l.fault, errSilent))
	default:
		l.repeats++
		l.peers = append(l.peers[1:], asked)
		c.repeat(l)
	}
	l.repeatAt = now.Add(firstRepeat << l.repeats)
}

// repeat asks for what l needs and nothing else, since Fast DDS refuses a whole request for one hash that it lacks.
func (c *Client) repeat(l *lookup) {
	var wanted []hash
	for h, needed := range l.parts {
		if p := c.parts[h]; p.object == nil {
			if p.askedOf = nil; needed {
				p.askedOf, wanted = l.peers[0], append(wanted, h)
			}
		}
	}
	if !c.send(l.peers[0], wanted) {
		l.fault = cmp.Or(l.fault, errNoService)
	} else if errors.Is(l.fault, errNoService) {
		l.fault = nil
	}
}

// errWhole ends a lookup that has all its objects.
var errWhole = errors.New("whole")

func (c *Client) endIfWhole(l *lookup) {
	if l.missing == 0 {
		c.end(l, errWhole)
	}
}

func (c *Client) end(l *lookup, why error) {
	if l.err == nil {
		l.err = why
		c.ended = append(c.ended, l)
	}
}

// report comes last in a call, so that learned may call Ask.
func (c *Client) report() {
	ended := c.ended
	c.ended = nil
	for _, l := range ended {
		var t *types.Type
		err := l.err
		if errors.Is(err, errWhole) {
			t, err = build(l.root, c.find)
		}
		c.release(l)
		delete(c.lookups, l.id)
		c.learned(l.id, t, err)
	}
}
