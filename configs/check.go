package configs

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	maxDomain   = 232 // the last whose RTPS port numbers fit in 16 bits
	maxPriority = 99
	maxCPU      = 1023
	maxNode     = 255
	mebibyte    = Size(1 << 20)
)

var (
	// hostName wants a letter in the last label, so that a mistyped address is not taken for a name.
	hostName = regexp.MustCompile(`^([\w-]+\.)*[\w-]*[A-Za-z][\w-]*\.?$`)
	urlDSN   = regexp.MustCompile(`^(jdbc:)?(mysql|mariadb)://`)
)

// check returns the first bad value in a file.
func (c *Config) check() error {
	return cmp.Or(
		checkServices(c.Services),
		c.Bus.check(),
		c.RT.Ingest.check("rt.ingest"), c.RT.Journal.check("rt.journal"),
		c.RT.Query.check("rt.query"), c.RT.Insert.check("rt.insert"),
		c.Ingest.check(),
		c.Journal.MaxSize.atLeast("journal.max_size", mebibyte),
		c.Record.check(),
		c.Database.check(),
		c.Query.check(),
		c.Topics.check(),
	)
}

func checkServices(names []string) error {
	for _, name := range names {
		if name != ServiceRecord && name != ServiceQuery {
			return fmt.Errorf("services: %q is not %q or %q", name, ServiceRecord, ServiceQuery)
		}
	}
	return nil
}

func (b *Bus) check() error {
	for i, subnet := range b.Allow {
		if !subnet.Addr().Is4() {
			return fmt.Errorf(`bus.allow: entry %d is not an IPv4 subnet such as "192.168.7.0/24"`, i+1)
		}
		b.Allow[i] = subnet.Masked()
	}
	for _, peer := range b.Peers {
		if !validPeer(peer) {
			return fmt.Errorf("bus.peers: %q is not an IPv4 address or a host name, with or without :port", peer)
		}
	}
	if len(b.Node) > maxNode || strings.ContainsFunc(b.Node, unicode.IsControl) {
		return fmt.Errorf("bus.node: must be at most %d bytes, without control characters", maxNode)
	}
	return checkDomain("bus.domain", b.Domain)
}

func validPeer(peer string) bool {
	host, port, hasPort := strings.Cut(peer, ":")
	if number, err := strconv.ParseUint(port, 10, 16); hasPort && (err != nil || number == 0) {
		return false
	}
	_, err := netip.ParseAddr(host)
	return err == nil || hostName.MatchString(host)
}

// checkReach runs after the overrides, since a flag may be what names the interface.
func (b *Bus) checkReach() error {
	const remedy = "set bus.interface or pass --interface, since without one the bus stays on loopback"
	if b.Interface != "" {
		return nil
	}
	if len(b.Allow) > 0 {
		return errors.New("bus.allow: needs an interface; " + remedy)
	}
	for _, peer := range b.Peers {
		host, _, _ := strings.Cut(peer, ":")
		if ip, _ := netip.ParseAddr(host); !ip.IsLoopback() && host != "localhost" {
			return fmt.Errorf("bus.peers: %q needs an interface; %s", peer, remedy)
		}
	}
	return nil
}

func checkDomain(key string, domain int) error { return checkRange(key, domain, maxDomain) }

func checkRange(key string, value, most int) error {
	if value < 0 || value > most {
		return fmt.Errorf("%s: %d is not from 0 to %d", key, value, most)
	}
	return nil
}

func (s RTService) check(table string) error {
	for _, cpu := range s.CPUs {
		if err := checkRange(table+".cpus", cpu, maxCPU); err != nil {
			return err
		}
	}
	return checkRange(table+".priority", s.Priority, maxPriority)
}

func (i Ingest) check() error {
	if !slices.Contains([]string{"auto", "raw", "udp"}, i.Port) {
		return fmt.Errorf(`ingest.port: %q is not "auto", "raw" or "udp"`, i.Port)
	}
	return i.Ring.atLeast("ingest.ring", mebibyte)
}

func (s Size) atLeast(key string, least Size) error {
	if s < least {
		return fmt.Errorf("%s: %s is too small; the least is %s", key, s, least)
	}
	return nil
}

func (d Database) check() error {
	if d.QueryDSN != "" && d.DSN == "" {
		return errors.New("database.query_dsn: needs database.dsn; the private database makes its own accounts")
	}
	err := cmp.Or(checkDSN("database.dsn", d.DSN), checkDSN("database.query_dsn", d.QueryDSN))
	if err != nil || d.BufferPool == 0 {
		return err
	}
	return d.BufferPool.atLeast("database.buffer_pool", 8*mebibyte)
}

// checkDSN catches the usual slips. Parsing it fully would link the MySQL driver into every sensor.
func checkDSN(key, dsn string) error {
	if dsn != "" && (!strings.Contains(dsn, "/") || urlDSN.MatchString(dsn)) {
		return fmt.Errorf("%s: must have the form user:password@tcp(host:port)/database", key)
	}
	return nil
}
