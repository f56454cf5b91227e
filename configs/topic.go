package configs

import (
	"fmt"
	"slices"
)

// The values of Topic.Rollups.
const (
	RollupSecond = "second"
	RollupMinute = "minute"
)

// TimeFromSource is the Topic.Time that takes no field, but the time that the writer gave the sample.
const TimeFromSource = "source"

// Topic holds the settings of the topics whose names match a pattern. Each is off while it is zero.
type Topic struct {
	Name     string   `toml:"name"`
	Time     string   `toml:"time"` // a field's path, TimeFromSource, or empty for a ROS header's stamp
	Validity Duration `toml:"validity"`
	KeepFor  Duration `toml:"keep_for"`
	KeepSize Size     `toml:"keep_size"`
	Rollups  []string `toml:"rollups,omitempty"`
	Indexes  []string `toml:"indexes,omitempty"` // columns
}

// Topics is a list in which the first match counts.
type Topics []Topic

// For returns a topic's settings.
func (list Topics) For(topic string) Topic {
	for _, t := range list {
		if matched, _ := matchTopic(t.Name, topic); matched {
			return t
		}
	}
	return Topic{}
}

func (list Topics) check() error {
	for i, t := range list {
		if _, err := matchTopic(t.Name, ""); err != nil || t.Name == "" {
			return fmt.Errorf(`topic: entry %d needs a name, or a pattern such as "imu/*", and has %q`, i+1, t.Name)
		}
		if slices.ContainsFunc(list[:i], func(other Topic) bool { return other.Name == t.Name || other.Name == "*" }) {
			return fmt.Errorf("topic: the entry for %q would never apply, since only the first match counts", t.Name)
		}
		for _, rollup := range t.Rollups {
			if rollup != RollupSecond && rollup != RollupMinute {
				return fmt.Errorf("topic.rollups: %q is not %q or %q", rollup, RollupSecond, RollupMinute)
			}
		}
		if t.KeepSize != 0 && t.KeepSize < mebibyte {
			return t.KeepSize.atLeast("topic.keep_size", mebibyte)
		}
	}
	return nil
}
