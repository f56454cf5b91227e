package discover

import (
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// IsData reports whether an endpoint carries users' samples, and not the plumbing of DDS, ROS 2 or this bus.
func IsData(e *wire.Endpoint) bool {
	return e.GUID.Entity.User() && !e.Traits.Has(wire.Internal) && !sqlwire.IsOwnTopic(e.Topic) && !isROSPlumbing(e)
}

// isROSPlumbing covers services, whose clients count the readers of requests to tell whether a server is there.
func isROSPlumbing(e *wire.Endpoint) bool {
	family, _, _ := strings.Cut(e.Topic, "/")
	return strings.Contains(e.TypeName, "::dds_::") && (family == "rq" || family == "rr" || e.Topic == "ros_discovery_info")
}
