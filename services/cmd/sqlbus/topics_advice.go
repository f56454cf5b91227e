package main

import (
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/ros"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/xtypes"
)

// advice says, topic by topic, what keeps samples from a reader or from a typed table.
func (s *survey) advice(config *configs.Config) (lines []string) {
	written := map[string]string{}
	for topic, row := range s.topics {
		if len(row.writers) > 0 {
			written[looseName(topic)] = topic
		}
	}
	if len(written) == 0 && len(s.topics) > 0 && config.Bus.Interface == "" {
		lines = append(lines, "no writer was found on loopback; those on a network need --interface")
	}
	for _, topic := range slices.Sorted(maps.Keys(s.topics)) {
		row := s.topics[topic]
		notes := row.mismatches()
		if similar, found := written[looseName(topic)]; found && len(row.writers) == 0 && len(row.readers) > 0 {
			notes = append(notes, fmt.Sprintf("it has a reader and no writer, but %s has a writer", similar))
		}
		if len(row.writers) > 0 && !config.Record.Takes(topic) {
			notes = append(notes, "not recorded, by [record] include or exclude")
		}
		if row.raw != "" {
			notes = append(notes, fmt.Sprintf("the samples in %s wait for a type that fits them: `sqlbus types add FILE` gives one", row.raw))
		}
		for _, note := range notes {
			lines = append(lines, topic+": "+note)
		}
	}
	return lines
}

// looseName is the same for names that people mistake for each other.
func looseName(topic string) string { return strings.ToLower(strings.Trim(topic, "/ ")) }

func (t *topicRow) mismatches() []string {
	lines := map[string]bool{}
	for _, w := range t.writers {
		for _, r := range t.readers {
			if bus.Follows(r.Endpoint) {
				continue
			}
			pair := fmt.Sprintf("a writer at %v and a reader at %v", w.Addr.Addr(), r.Addr.Addr())
			obstacles := rtps.Obstacles(w.Endpoint, r.Endpoint)
			for _, o := range obstacles {
				if o.Policy == "type" {
					o.Writer, o.Reader = ros.ShownType(w.TypeName), ros.ShownType(r.TypeName)
				}
				lines[fmt.Sprintf("%s do not match in %s: the writer's is %v, and the reader's is %v", pair, o.Policy, o.Writer, o.Reader)] = true
			}
			if a, b := xtypes.TypeID(w.Endpoint), xtypes.TypeID(r.Endpoint); obstacles == nil && a != b && a != "" && b != "" {
				lines[pair+" define their type differently, and match only if XTypes allows the difference"] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(lines))
}

// whyEmpty lists the likely causes of a bus without topics.
func whyEmpty(config *configs.Config) []string {
	c := config.Bus
	lines := []string{fmt.Sprintf("No topics on domain %d. Likely causes:", c.Domain)}
	cause := func(format string, args ...any) { lines = append(lines, "- "+fmt.Sprintf(format, args...)) }
	if c.Interface == "" {
		cause("No interface is named, so only loopback is searched, while DDS and ROS 2 programs use the network even on this machine. "+
			"Pass --interface%s.", otherInterfaces(""))
	} else {
		cause("The programs are not in the subnet of %s. Choose another --interface%s, or add their subnet to [bus] allow.", c.Interface, otherInterfaces(c.Interface))
		cause("A firewall or the network drops UDP or multicast. Let UDP in, or list their hosts in [bus] peers.")
	}
	var seen string
	if others := slices.DeleteFunc(bus.LocalDomains(), func(d int) bool { return d == c.Domain }); len(others) > 0 {
		seen = fmt.Sprintf(" Programs on this machine seem to use %s.", strings.Trim(fmt.Sprint(others), "[]"))
	}
	if id := os.Getenv("ROS_DOMAIN_ID"); id != "" && id != fmt.Sprint(c.Domain) {
		seen += fmt.Sprintf(" ROS_DOMAIN_ID is %s here, and a setting of SQLbusRT overrides it.", id)
	}
	cause("They use another domain. Pass --domain, or set ROS_DOMAIN_ID as they do.%s", seen)
	cause("ROS 2 runs with ROS_LOCALHOST_ONLY, a discovery server, security or rmw_zenoh, and so cannot be seen.")
	cause("Nothing publishes yet.")
	return lines
}

func otherInterfaces(except string) string {
	all, _ := net.Interfaces() // the advice stands without them
	var names []string
	for _, i := range all {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 && i.Name != except {
			names = append(names, i.Name)
		}
	}
	if names == nil {
		return ""
	}
	return " (this machine has " + strings.Join(names, ", ") + ")"
}
