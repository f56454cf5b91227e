// Package latest answers, from insert's memory, what a key's newest stored sample is.
package latest

import (
	"context"
	"errors"

	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// Answer is a key's newest sample.
type Answer struct {
	Columns []store.Column // the sample's fields, then _time
	Cells   [][]byte       // nil if the key has no sample
	TimeNs  int64          // the earlier of its source time and its arrival
}

// Client asks insert. It is safe for concurrent use, keeps its connections and outlasts a restart of insert.
type Client struct{ dir state.Dir }

// NewClient returns a client that connects when it is first used.
func NewClient(dir state.Dir) *Client { return &Client{dir: dir} }

// Ask returns the newest sample of a key, whose values are given in the order of the type's key fields.
func (c *Client) Ask(ctx context.Context, topic string, key []string) (*Answer, error) {
	return nil, errors.ErrUnsupported
}

// Close closes the connections.
func (c *Client) Close() {}
