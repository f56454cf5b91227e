package sqlbusrt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const serviceGrace = 3 * time.Second

// The ways in which a query fails to reach the database.
var (
	// ErrNoService is returned when no query service can be found, or when it goes away before answering.
	ErrNoService = errors.New("no query service")
	// ErrAmbiguous is returned when several recorders could answer and Node does not pick one.
	ErrAmbiguous = errors.New("several recorders could answer")
)

// service is a query service's session with this client.
type service struct {
	sqlwire.Offer
	session sqlwire.Session
	writer  wire.GUID
}

// client finds query services and routes their replies.
type client struct {
	bus     *bus.Bus
	node    string
	keyFile string

	sending  sync.Mutex // keeps request ids in order on the wire
	requests *bus.Writer
	lastID   uint64
	payload  []byte
	met      atomic.Bool // a service has been looked for before

	// The rest is guarded by the bus's lock.
	channel  *sqlwire.Channel    // nil before the first query
	services map[string]*service // by instance
	offers   int                 // how many have come
	settled  int                 // how many had come when all services were last given time to answer
	pending  map[uint64]*call
}

func newClient(node, keyFile string) *client {
	return &client{node: node, keyFile: keyFile, services: map[string]*service{}, pending: map[uint64]*call{}}
}

func (c *client) id() string { return c.bus.Prefix().String() }

// open announces the client's two endpoints. A program that never asks has neither.
func (c *client) open() error {
	if c.requests != nil {
		return nil
	}
	channel := sqlwire.Channel{Open: c.bus.Key == nil}
	c.bus.Do(func(*rtps.Participant) { c.channel = &channel })
	requests, err := c.bus.NewWriter(channel.Requests())
	if err != nil {
		return err
	}
	if _, err := c.bus.Handle(channel.Replies(c.id()), c.onReply); err != nil {
		return err
	}
	c.requests = requests
	return nil
}

func (c *client) onRemote(remote *rtps.Remote, present bool) {
	if c.channel == nil || !remote.Writer {
		return
	}
	replies := c.channel.Replies(c.id())
	offer, err := sqlwire.ParseOffer(remote.Endpoint)
	if err != nil || remote.Topic != replies.Topic || !slices.Equal(remote.Partitions, replies.Partitions) {
		return
	}
	session := sqlwire.Session{Key: c.bus.Key, Client: c.id(), Token: offer.Session}
	if !session.Accepts(&offer, remote.GUID.Prefix) {
		return
	}
	// A restarted service replaces its former self, whose lease may not have run out yet.
	if old := c.services[offer.Instance]; old != nil && (present || old.writer == remote.GUID) {
		delete(c.services, offer.Instance)
		for _, call := range c.pending {
			if call.service == old {
				call.end(fmt.Errorf("%w: that of %s went away before it had answered", ErrNoService, old.Node))
			}
		}
	}
	if present {
		c.offers++
		c.services[offer.Instance] = &service{offer, session, remote.GUID}
	}
}

func (c *client) onReply(received *bus.Received) {
	for _, s := range c.services {
		var reply sqlwire.Reply
		if s.writer == received.Meta.Writer.GUID && s.session.DecodeReply(received.Payload, &reply) == nil {
			if call := c.pending[reply.ID]; call != nil && call.service == s {
				call.add(&reply)
			}
		}
	}
}

func (c *client) candidates(node string) []*service {
	return slices.DeleteFunc(slices.Collect(maps.Values(c.services)), func(s *service) bool {
		return node != "" && s.Node != node
	})
}

// choose returns the one service to ask. It first lets every service have its say, or a second one could be
// overlooked.
func (c *client) choose(ctx context.Context, node string) (chosen *service, err error) {
	var found []*service
	var offers, settled int
	err = c.bus.Await(ctx, serviceGrace, func() bool {
		found, offers, settled = c.candidates(node), c.offers, c.settled
		return len(found) > 0
	})
	if err == nil && settled < offers {
		if err := c.bus.Settle(ctx); err != nil {
			return nil, err
		}
		c.bus.Do(func(*rtps.Participant) { c.settled = max(c.settled, offers) })
		return c.choose(ctx, node)
	}
	switch {
	case errors.Is(err, bus.ErrTimeout):
		c.bus.Do(func(p *rtps.Participant) { err = c.explainAbsence(p, node) })
	case err == nil && len(found) > 1:
		err = fmt.Errorf("%w (%s): name one with --node or the option Node; [bus] node names a recorder", ErrAmbiguous, nodeNames(found))
	case err == nil:
		return found[0], nil
	}
	return nil, err
}

func (c *client) explainAbsence(p *rtps.Participant, node string) error {
	if len(c.services) > 0 {
		return fmt.Errorf("%w is named %q; the bus has %s", ErrNoService, node, nodeNames(slices.Collect(maps.Values(c.services))))
	}
	for remote := range p.Remotes() {
		if remote.Writer || remote.Topic != (sqlwire.Channel{}).Requests().Topic {
			continue
		}
		problem := "the one on this bus has another site key than " + c.keyFile
		if c.bus.Key == nil {
			problem = "the one on this bus needs the site key, and there is none at " + c.keyFile
		}
		return fmt.Errorf("%w will answer: %s; use its state folder, or point SQLBUS_KEY_FILE at what its `sqlbus key export` prints",
			ErrNoService, problem)
	}
	return fmt.Errorf("%w is on domain %d at %s: start `sqlbus up` with the same interface and domain",
		ErrNoService, c.bus.Network.Domain, c.bus.Network.Addr())
}

func nodeNames(services []*service) string {
	var names []string
	for _, s := range services {
		names = append(names, fmt.Sprintf("%q", s.Node))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// find returns the service to ask.
func (c *client) find(ctx context.Context, node string) (*service, error) {
	c.sending.Lock()
	err := c.open()
	c.sending.Unlock()
	if err != nil {
		return nil, err
	}
	defer c.met.Store(true)
	return c.choose(ctx, node)
}

// start sends a new request.
func (c *client) start(ctx context.Context, s *service, request *sqlwire.Request) (*call, error) {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.lastID++
	request.ID = c.lastID
	call := &call{client: c, service: s, id: request.ID, credit: request.Credit, standing: request.Timing.Standing()}
	c.bus.Do(func(*rtps.Participant) {
		if c.pending[call.id] = call; c.services[s.Instance] != s {
			call.end(fmt.Errorf("%w: that of %s has just gone away", ErrNoService, s.Node))
		}
	})
	if err := c.write(ctx, s, request); err != nil {
		c.bus.Do(func(*rtps.Participant) { call.end(err) })
		return nil, err
	}
	return call, nil
}

// steer changes the credit of a running query, or cancels it.
func (c *client) steer(ctx context.Context, s *service, request *sqlwire.Request) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.write(ctx, s, request)
}

func (c *client) write(ctx context.Context, s *service, request *sqlwire.Request) (err error) {
	request.Client, request.Node = s.session.Client, s.Node
	if c.payload, err = s.session.AppendRequest(c.payload[:0], request); err != nil {
		return err
	}
	if len(c.payload) > sqlwire.MaxRequestSize {
		return fmt.Errorf("the query and its arguments take %d bytes, over the limit of %d", len(c.payload), sqlwire.MaxRequestSize)
	}
	return c.requests.Write(ctx, bus.Now, c.payload)
}
