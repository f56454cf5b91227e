// Package sqlbusrt publishes and reads samples on a real-time bus, and asks SQL of their recording.
//
// The bus is standard RTPS, so DDS and ROS 2 programs are peers. Importing this package changes nothing about
// how the process is scheduled; package rt does that.
package sqlbusrt

import (
	"context"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Errors to test for with errors.Is.
var (
	// ErrClosed is returned once the bus, the reader or the writer has been closed.
	ErrClosed = bus.ErrClosed
	// ErrBlocked is returned by a Write that readers held up for 15 seconds. The sample was not published.
	ErrBlocked = bus.ErrBlocked
	// ErrNoRecorder is returned by Flush when no recorder took the topic for 5 seconds.
	ErrNoRecorder = bus.ErrNoRecorder
	// ErrLost is returned by Flush when some samples since the last Flush were not recorded.
	ErrLost = bus.ErrLost
)

// Bus is a connection to the bus. It is safe for concurrent use.
type Bus struct {
	bus     *bus.Bus
	queries *client
}

// ConnectOption changes how Connect joins the bus.
type ConnectOption func(*connection)

type connection struct {
	overrides configs.Overrides
	options   bus.Options
	node      string
}

// Dir names the state folder, which holds the site key, in place of SQLBUS_DIR.
func Dir(path string) ConnectOption { return func(c *connection) { c.overrides.Dir = path } }

// ConfigFile names the configuration file, in place of SQLBUS_CONFIG.
func ConfigFile(path string) ConnectOption { return func(c *connection) { c.overrides.Config = path } }

// Interface opens the bus on a network interface, in place of SQLBUS_INTERFACE.
func Interface(name string) ConnectOption {
	return func(c *connection) { c.overrides.Interface = name }
}

// Domain chooses the DDS domain, in place of SQLBUS_DOMAIN.
func Domain(id int) ConnectOption { return func(c *connection) { c.overrides.Domain = &id } }

// Node says which recorder answers queries, which is needed when the bus has several.
func Node(name string) ConnectOption { return func(c *connection) { c.node = name } }

// Polling makes a goroutine that waits for the bus spin instead of sleeping. It spends a CPU to save the
// wake-up.
func Polling() ConnectOption { return func(c *connection) { c.options.Wait = bus.Poll } }

// Blocking makes a goroutine that waits for the bus sleep in the kernel and not in Go's scheduler, which wakes it
// sooner. The end of its context can be noticed 8 ms late, and with GOMAXPROCS at 1 other goroutines can wake 16 ms late.
func Blocking() ConnectOption { return func(c *connection) { c.options.Wait = bus.Block } }

// UserData sets the participant's DDS user data, of at most 1,000 bytes.
func UserData(data []byte) ConnectOption { return func(c *connection) { c.options.UserData = data } }

// Connect joins the bus. With no interface named, nothing leaves this host.
func Connect(ctx context.Context, options ...ConnectOption) (*Bus, error) {
	var c connection
	for _, option := range options {
		option(&c)
	}
	config, err := configs.Load(c.overrides)
	if err != nil {
		return nil, err
	}
	queries := newClient(c.node, config.KeyFile)
	c.options.Setup = func(p *rtps.Participant) { p.OnRemote = queries.onRemote }
	if queries.bus, err = bus.Join(ctx, config, c.options); err != nil {
		return nil, err
	}
	return &Bus{bus: queries.bus, queries: queries}, nil
}

// Close waits while readers are still acknowledging what was written, and leaves the bus. Only Flush says
// whether samples were recorded.
func (b *Bus) Close() error { return b.bus.Close() }

// GUID is the DDS name of a participant or a writer.
type GUID [16]byte

// String returns the 32 hexadecimal digits that the column _writer holds.
func (g GUID) String() string { return wire.GUIDFrom(g).String() }

// Participant is a program on the bus.
type Participant struct {
	GUID     GUID
	UserData []byte
}

// GUID names this connection.
func (b *Bus) GUID() GUID { return participantGUID(b.bus.Prefix()) }

// Participants lists the other programs that are on the bus now.
func (b *Bus) Participants() (list []Participant) {
	b.bus.Do(func(p *rtps.Participant) {
		for prefix, peer := range p.Peers() {
			if prefix != p.Prefix() {
				list = append(list, Participant{participantGUID(prefix), peer.UserData})
			}
		}
	})
	return list
}

func participantGUID(prefix wire.Prefix) GUID {
	return wire.GUID{Prefix: prefix, Entity: wire.ParticipantEntity}.Bytes()
}
