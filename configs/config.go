// Package configs loads SQLbusRT's settings from its defaults, a TOML file, the environment and flags.
// default.toml describes every key.
package configs

import (
	"net/netip"
	"path/filepath"
)

// The values of Config.Services.
const (
	ServiceRecord = "record"
	ServiceQuery  = "query"
)

// Config is a checked set of settings. Its paths are absolute.
type Config struct {
	// Dir is the state folder, which may not exist yet.
	Dir string `toml:"dir"`
	// File is the file that was read, or empty if there was none.
	File string `toml:"-"`
	// KeyFile is where the site key is kept.
	KeyFile string `toml:"key_file"`
	// Services holds any of ServiceRecord and ServiceQuery.
	Services []string `toml:"services"`

	Bus      Bus      `toml:"bus"`
	RT       RT       `toml:"rt"`
	Ingest   Ingest   `toml:"ingest"`
	Journal  Journal  `toml:"journal"`
	Record   Record   `toml:"record"`
	Database Database `toml:"database"`
	Query    Query    `toml:"query"`
	Topics   Topics   `toml:"topic,omitempty"`
}

// MakesKey reports whether the site key is the state folder's own, which a recorder makes when it is missing.
// One that is named elsewhere has to exist.
func (c *Config) MakesKey() bool { return filepath.Dir(c.KeyFile) == c.Dir }

// Bus says where the bus is and who may use it.
type Bus struct {
	Interface string         `toml:"interface"` // empty for loopback only
	Domain    int            `toml:"domain"`
	Allow     []netip.Prefix `toml:"allow"` // empty for the interface's subnet
	Peers     []string       `toml:"peers"` // host or host:port
	Multicast bool           `toml:"multicast"`
	Node      string         `toml:"node"`
}

// RT is the scheduling of the real-time services.
type RT struct {
	Required bool      `toml:"required"`
	Ingest   RTService `toml:"ingest"`
	Journal  RTService `toml:"journal"`
	Query    RTService `toml:"query"`
	Insert   RTService `toml:"insert"`
}

// RTService is the scheduling of one service.
type RTService struct {
	Priority int   `toml:"priority"` // 0 for normal scheduling
	CPUs     []int `toml:"cpus"`     // empty for automatic
}

// Ingest configures the service that receives samples.
type Ingest struct {
	Port string `toml:"port"` // "auto", "raw" or "udp"
	Ring Size   `toml:"ring"`
}

// Journal configures the service that makes samples durable.
type Journal struct {
	MaxSize Size `toml:"max_size"`
}

// Database selects the database. The DSNs hold passwords and must not be printed.
type Database struct {
	DSN        string `toml:"dsn"` // empty for a private MariaDB
	QueryDSN   string `toml:"query_dsn"`
	BufferPool Size   `toml:"buffer_pool"` // 0 for automatic
}
