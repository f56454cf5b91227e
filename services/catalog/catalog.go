// Package catalog finds the type of a writer's samples.
//
// What the writer told wins. Otherwise the type, and each message nested in it, is looked up by name: among those
// of `sqlbus types add`, then the configured files, then a sourced ROS installation, then the standard messages.
package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/ros"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Source says how a type came to be known.
type Source string

// The sources, in the order in which they are asked.
const (
	Added      Source = "added"
	Configured Source = "configured"
	Installed  Source = "installed"
	BuiltIn    Source = "built-in"
)

// definitions are kept by canonical name.
type definitions map[string]*ros.Definition

// Catalog knows types by name. It is safe for concurrent use. The zero value has the standard messages.
type Catalog struct {
	mu         sync.Mutex
	added      watched[addedTypes]
	configured watched[definitions]
	installed  watched[*installation]
}

// Open finds the types that the configuration, its state folder and the environment make known.
func Open(config *configs.Config) (*Catalog, error) {
	c := &Catalog{}
	c.added.load = func(w *watch) (addedTypes, error) { return loadAdded(w, config.Dir) }
	c.configured.load = func(w *watch) (definitions, error) { return loadTree(w, config.Record.Types, "") }
	c.installed.load = func(w *watch) (*installation, error) { return c.installed.value.reopen(w), nil }
	_, err := c.Refresh()
	return c, err
}

// Check reports what is wrong with type files and folders.
func Check(paths []string) error {
	_, err := loadTree(newWatch(), paths, "")
	return err
}

// Refresh notices types that were added, changed or removed, with a bounded number of system calls if none were.
// A mistake is reported once. Its source keeps its old types, and the others may have changed all the same.
func (c *Catalog) Refresh() (changed bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, refresh := range []func() (bool, error){c.added.refresh, c.configured.refresh, c.installed.refresh} {
		differs, failure := refresh()
		changed, err = changed || differs, errors.Join(err, failure)
	}
	return changed, err
}

// Layout returns the columns of a writer's type: the IDL that it told, by announcement or TypeLookup, or else
// the type known under its name.
func (c *Catalog) Layout(typeName, told string) (*cdr.Layout, error) {
	find, text := c.Type, typeName
	if told != "" {
		find, text = idl.ParseAnnounced, told
	}
	t, err := find(text)
	if err != nil {
		return nil, err
	}
	return cdr.Flatten(t)
}

// Type returns the type known under a name, in ROS's spelling or the wire's.
func (c *Catalog) Type(name string) (*types.Type, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, err := ros.NewLinker(c.definition).Type(name)
	if errors.Is(err, ros.ErrUnknown) {
		return nil, fmt.Errorf("the type %s is unknown: run `sqlbus types add` on its .msg or .idl file", ros.ShownType(name))
	}
	return t, err
}

func (c *Catalog) definition(name string) *ros.Definition {
	d, _ := c.find(name)
	return d
}

func (c *Catalog) find(name string) (*ros.Definition, Source) {
	if parse := c.added.value[name]; parse != nil {
		return parse(), Added
	}
	if d := c.configured.value[name]; d != nil {
		return d, Configured
	}
	if d := c.installed.value.find(name); d != nil {
		return d, Installed
	}
	return ros.Standard(name), BuiltIn
}

// Entry describes a known type.
type Entry struct {
	Name   string // as ROS shows it
	Source Source
	Place  string // its file, unless it is built in
}

// List gives each known name, in order, with the source that wins. It reads the whole ROS installation.
func (c *Catalog) List() (entries []Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	names := slices.Concat(ros.StandardNames(), c.installed.value.names())
	names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(c.added.value)), maps.Keys(c.configured.value))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if d, source := c.find(name); d != nil {
			entries = append(entries, Entry{ros.ShownType(name), source, d.Place})
		}
	}
	return entries
}
