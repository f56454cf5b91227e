package service

import (
	"slices"

	"github.com/sqlbusrt/sqlbusrt/configs"
)

// The services' names.
const (
	Database = "database"
	Ingest   = "ingest"
	Journal  = "journal"
	Insert   = "insert"
	Discover = "discover"
	Worker   = "query-worker"
	Query    = "query"
)

// StopOrder is the order in which a sample passes the services, so that each can hand on what it holds.
var StopOrder = []string{Query, Worker, Discover, Ingest, Journal, Insert, Database}

// RealTime lists the services that enter real time, those that most need a CPU of their own first.
var RealTime = []string{Ingest, Journal, Query, Insert}

// Names returns the services that a configuration needs, in the order in which they start.
func Names(c *configs.Config) (names []string) {
	if len(c.Services) > 0 && c.Database.DSN == "" {
		names = append(names, Database)
	}
	if slices.Contains(c.Services, configs.ServiceRecord) {
		names = append(names, Ingest, Journal, Insert, Discover)
	}
	if slices.Contains(c.Services, configs.ServiceQuery) {
		names = append(names, Worker, Query)
	}
	return names
}
