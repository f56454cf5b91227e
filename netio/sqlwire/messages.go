// Package sqlwire is SQL over the bus, as both the client and the query service speak it.
//
// A client reads replies in a partition named after itself. A query service that sees such a reader opens
// a session: it makes a writer for that client alone, whose announcement carries an Offer.
package sqlwire

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// MaxRequestSize bounds an encoded request.
const MaxRequestSize = 1 << 20

// Request starts a query when its ID is higher than any before it in the session. With the ID of a running
// query it only changes that query's Credit, or cancels it.
type Request struct {
	Client     string
	ID         uint64
	Node       string // may be empty when there is only one
	SQL        string
	Parameters []Parameter
	Credit     uint64 // how many chunks may be sent in all; 0 is no limit
	Cancel     bool
	Kind       string // empty for SQL
	Timing     Timing
}

// The kinds of request that have a topic in place of SQL.
const (
	Latest = "latest" // the parameters are the key
	Events = "events" // the parameter is the id to go on after, or -1
)

// Alarms is the topic of the events that tell of a hard query's missed deadline.
const Alarms = "sqlbus/alarms"

// Reply is one chunk of an answer. For a standing query the first has only Publication, and each later one is a
// whole result or its failure.
type Reply struct {
	ID      uint64
	Chunk   uint64 // counted from 0
	Last    bool
	Failure Failure  // if it has a message
	Columns []Column // in the first chunk
	Rows    []byte   // see AppendCell; a row may go on in the next chunk

	Freshness   Freshness // in the first chunk
	Publication uint64
	Number      int64         // of a publication's result; in the first chunk of events, the id that they follow
	Late        time.Duration // of a publication's result
}

// Column describes a column of an answer.
type Column struct {
	Name string
	Type string // the database's name for it
}

// Sealed is a Request or a Reply under the site key.
type Sealed struct {
	Client string
	Box    []byte
}

// addressed is how both Request and Sealed start.
type addressed struct{ Client string }

var (
	addresses = cdr.MustCodec[addressed]()
	requests  = cdr.MustCodec[Request]()
	replies   = cdr.MustCodec[Reply]()
	sealed    = cdr.MustCodec[Sealed]()
)

// Channel is a pair of topics: the sealed ones, or those that `[query] open` adds.
type Channel struct{ Open bool }

// Requests describes an endpoint of the request topic.
func (c Channel) Requests() bus.Spec {
	if c.Open {
		return bus.Spec{Topic: "sqlbus/open/request", Type: requests.Type(), TypeName: "sqlbus::Request", Traits: wire.Internal}
	}
	return bus.Spec{Topic: "sqlbus/request", Type: sealed.Type(), TypeName: "sqlbus::Sealed", Traits: wire.Internal}
}

// Replies describes an endpoint of the reply topic, for one client.
func (c Channel) Replies(client string) bus.Spec {
	s := bus.Spec{Topic: "sqlbus/reply", Type: sealed.Type(), TypeName: "sqlbus::Sealed"}
	if c.Open {
		s = bus.Spec{Topic: "sqlbus/open/reply", Type: replies.Type(), TypeName: "sqlbus::Reply"}
	}
	s.Traits, s.Partitions = wire.Internal, []string{client}
	return s
}

// IsOwnTopic reports whether a topic is one of the bus's own, whoever writes to it.
func IsOwnTopic(topic string) bool {
	for _, c := range []Channel{{Open: false}, {Open: true}} {
		if topic == c.Requests().Topic || topic == c.Replies("").Topic {
			return true
		}
	}
	return false
}

// Offer is the user data of a query service's endpoints.
type Offer struct {
	Node     string `json:"node"`
	Instance string `json:"instance"`          // the same after a restart, and different for two nodes of one name
	Session  string `json:"session,omitempty"` // random, and new for each client
	Proof    []byte `json:"proof,omitempty"`   // that the service has the site key
}

// Marshal returns the user data.
func (o Offer) Marshal() []byte {
	data, _ := json.Marshal(o) // strings cannot fail
	return data
}

// ParseOffer reads an endpoint's user data.
func ParseOffer(e *wire.Endpoint) (o Offer, err error) {
	if err := json.Unmarshal(e.UserData, &o); err != nil {
		return o, fmt.Errorf("not a query service: %w", err)
	}
	return o, nil
}
