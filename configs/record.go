package configs

import (
	"errors"
	"fmt"
	"os"
	"slices"
)

// Record says which topics are recorded, and how.
type Record struct {
	Include  []string `toml:"include"` // topic patterns, as are the next two
	Exclude  []string `toml:"exclude"`
	Lossless []string `toml:"lossless"`
	Types    []string `toml:"types"` // files or folders
}

// Takes reports whether the topic is to be recorded.
func (r Record) Takes(topic string) bool {
	return (len(r.Include) == 0 || matchAny(r.Include, topic)) && !matchAny(r.Exclude, topic)
}

// IsLossless reports whether the topic's writers may be slowed down.
func (r Record) IsLossless(topic string) bool { return matchAny(r.Lossless, topic) }

func matchAny(patterns []string, topic string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := matchTopic(pattern, topic)
		return matched
	})
}

func (r Record) check() error {
	for key, patterns := range map[string][]string{"include": r.Include, "exclude": r.Exclude, "lossless": r.Lossless} {
		for _, pattern := range patterns {
			if _, err := matchTopic(pattern, ""); err != nil || pattern == "" {
				return fmt.Errorf(`record.%s: %q is not a topic pattern such as "imu/*"`, key, pattern)
			}
		}
	}
	return nil
}

// checkFiles is apart from check, since the appliance's settings are also checked on other machines.
func (r Record) checkFiles() error {
	for _, p := range r.Types {
		if _, err := os.Stat(p); err != nil {
			return fmt.Errorf("record.types: %q: %w", p, errors.Unwrap(err))
		}
	}
	return nil
}
