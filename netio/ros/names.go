// Package ros reads ROS 2 interface definitions as the types that they have on the DDS wire.
package ros

import "strings"

const wireScope = "::dds_::"

// DDSType gives the name that a ROS type has on the wire: "sensor_msgs/msg/Imu" and "sensor_msgs/Imu" are
// "sensor_msgs::msg::dds_::Imu_". Any other name is unchanged.
func DDSType(name string) string {
	parts := strings.Split(name, "/")
	switch len(parts) {
	case 2:
		return parts[0] + "::msg" + wireScope + parts[1] + "_"
	case 3:
		return parts[0] + "::" + parts[1] + wireScope + parts[2] + "_"
	}
	return name
}

// ShownType reverses DDSType, to "sensor_msgs/msg/Imu". Any other name is unchanged.
func ShownType(name string) string {
	parts := strings.Split(strings.TrimPrefix(name, "::"), "::")
	if len(parts) != 4 || parts[2] != "dds_" || !strings.HasSuffix(parts[3], "_") {
		return name
	}
	return parts[0] + "/" + parts[1] + "/" + strings.TrimSuffix(parts[3], "_")
}
