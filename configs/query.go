package configs

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The mechanisms that Query.Without can turn off, to measure what each is worth.
const (
	MechanismEDF        = "edf"
	MechanismAdmission  = "admission"
	MechanismMemory     = "memory"
	MechanismAdaptation = "adaptation"
	MechanismPreemption = "preemption"
	MechanismUpkeep     = "upkeep-priority"
	MechanismAtOnce     = "refresh-at-once"
	MechanismOnDemand   = "refresh-on-demand"
)

var mechanisms = []string{
	MechanismEDF, MechanismAdmission, MechanismMemory, MechanismAdaptation, MechanismPreemption, MechanismUpkeep,
	MechanismAtOnce, MechanismOnDemand,
}

const (
	mostConnections = 256
	leastMemory     = 2 * mebibyte // an eighth of it is the least sort buffer that servers come with
)

// QueryName matches what can name a declared query, and is never SQL.
var QueryName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

// Query configures SQL over the bus.
type Query struct {
	Open        bool       `toml:"open"`
	Connections int        `toml:"connections"`
	Memory      Size       `toml:"memory"`
	MinMemory   Size       `toml:"min_memory"`
	MaxMemory   Size       `toml:"max_memory"`
	Without     []string   `toml:"without"`
	Declared    []Declared `toml:"declared,omitempty"`
}

// Declared is a query that clients can ask for by name.
type Declared struct {
	Name   string   `toml:"name"`
	SQL    string   `toml:"sql"`
	Cost   Duration `toml:"cost"` // 0 if it is to be learned
	View   bool     `toml:"view"`
	MaxAge Duration `toml:"max_age"` // of a view's result; 0 for the default
}

// Uses reports whether a mechanism is on.
func (q *Query) Uses(mechanism string) bool { return !slices.Contains(q.Without, mechanism) }

func (q *Query) check() error {
	for _, name := range q.Without {
		if !slices.Contains(mechanisms, name) {
			return fmt.Errorf("query.without: %q is none of %s", name, strings.Join(mechanisms, ", "))
		}
	}
	for i, d := range q.Declared {
		switch {
		case !QueryName.MatchString(d.Name):
			return fmt.Errorf("query.declared: entry %d needs a name of letters, digits, _ and -", i+1)
		case slices.ContainsFunc(q.Declared[:i], func(other Declared) bool { return other.Name == d.Name }):
			return fmt.Errorf("query.declared: %q is there twice", d.Name)
		case strings.TrimSpace(d.SQL) == "":
			return fmt.Errorf("query.declared: %q needs sql", d.Name)
		case d.MaxAge.Duration > 0 && !d.View:
			return fmt.Errorf("query.declared: %q has max_age, which needs view = true", d.Name)
		}
	}
	switch {
	case q.Connections < 1 || q.Connections > mostConnections:
		return fmt.Errorf("query.connections: %d is not from 1 to %d", q.Connections, mostConnections)
	case !q.Uses(MechanismAtOnce) && !q.Uses(MechanismOnDemand):
		return errors.New("query.without: views need one of the two ways to be refreshed")
	}
	return cmp.Or(
		q.MinMemory.atLeast("query.min_memory", leastMemory),
		q.MaxMemory.atLeast("query.max_memory", q.MinMemory),
		q.Memory.atLeast("query.memory", min(q.MinMemory, 1<<50)*Size(q.Connections)),
	)
}
