package configs

import (
	"path"
	"strings"
)

// ROS 2 puts this before its topics' names, which start with a slash.
const rosPrefix = "rt"

// DDSTopic returns the name on the bus of a topic that a user has named: /imu/data is rt/imu/data.
func DDSTopic(name string) string {
	if strings.HasPrefix(name, "/") {
		return rosPrefix + name
	}
	return name
}

// ShownTopic reverses DDSTopic. The recorder knows topics by this name.
func ShownTopic(topic string) string {
	if strings.HasPrefix(topic, rosPrefix+"/") {
		return topic[len(rosPrefix):]
	}
	return topic
}

// matchTopic is path.Match for either name of the topic, except that a slash is an ordinary character. It hides
// them behind a byte that no topic name holds.
func matchTopic(pattern, topic string) (bool, error) {
	return path.Match(strings.ReplaceAll(ShownTopic(pattern), "/", "\x00"), strings.ReplaceAll(ShownTopic(topic), "/", "\x00"))
}
