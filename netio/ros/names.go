// Package ros reads ROS 2 interface definitions as the types that they have on the DDS wire.
//
// A file yields definitions, in which nested messages are only named. A Linker then puts them together, so
// the parts of one type may come from .msg files, IDL and the table of standard messages.
package ros

import (
	"regexp"
	"strings"
)

const wireScope = "::dds_::"

var (
	shownName = regexp.MustCompile(`^(\w+)/(?:(msg|srv|action)/)?(\w+)$`)
	wireName  = regexp.MustCompile(`^(?:::)?(\w+)::(msg|srv|action)::dds_::(\w+)_$`)
	idlName   = regexp.MustCompile(`^(\w+)::(msg|srv|action)::(\w+)$`)
)

// DDSType gives the name that a ROS type has on the wire: "sensor_msgs/msg/Imu" and "sensor_msgs/Imu" are
// "sensor_msgs::msg::dds_::Imu_". Any other name is unchanged.
func DDSType(name string) string {
	parts := shownName.FindStringSubmatch(name)
	if parts == nil {
		return name
	}
	if parts[2] == "" {
		parts[2] = "msg"
	}
	return parts[1] + "::" + parts[2] + wireScope + parts[3] + "_"
}

// ShownType reverses DDSType, to "sensor_msgs/msg/Imu". Any other name is unchanged.
func ShownType(name string) string { return wireName.ReplaceAllString(name, "$1/$2/$3") }

// Canonical gives one name for all spellings of a type. It is DDSType, which also takes the
// "sensor_msgs::msg::Imu" of ROS's IDL files, and drops a leading "::".
func Canonical(name string) string {
	return DDSType(idlName.ReplaceAllString(strings.TrimPrefix(name, "::"), "$1/$2/$3"))
}

// Split takes apart the wire name of a ROS type. The folder is "msg", "srv" or "action".
func Split(name string) (pkg, folder, local string, ok bool) {
	parts := wireName.FindStringSubmatch(name)
	if parts == nil {
		return "", "", "", false
	}
	return parts[1], parts[2], parts[3], true
}
