package configs

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written as a plain number or with a unit, as in "64MiB".
type Size int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	// The library drops commas, which would turn "1,5GiB" into 15 GiB.
	if err != nil || bytes > math.MaxInt64 || strings.Contains(string(text), ",") {
		return fmt.Errorf(`%q is not a size; write a number of bytes, or one such as "64MiB" or "1.5GiB"`, text)
	}
	*s = Size(bytes)
	return nil
}

// String rounds the size for people to read.
func (s Size) String() string { return humanize.IBytes(uint64(s)) }
