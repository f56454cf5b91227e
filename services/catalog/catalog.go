// Package catalog finds the type of a writer's samples.
package catalog

import (
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/ros"
)

// Catalog holds the types of the configured .idl files, by scoped name. It is safe for concurrent use.
type Catalog struct {
	paths   []string
	library atomic.Pointer[idl.Library]
}

// Open finds the types that the configuration makes known.
func Open(config *configs.Config) (*Catalog, error) {
	c := &Catalog{paths: config.Record.Types}
	_, err := c.Refresh()
	return c, err
}

// Check reports what is wrong with type files and folders.
func Check(paths []string) error {
	_, err := idl.LoadLibrary(paths)
	return err
}

// Refresh notices types that were added, changed or removed. After an error the old types stay.
func (c *Catalog) Refresh() (changed bool, err error) {
	library, err := idl.LoadLibrary(c.paths)
	if err != nil {
		return false, err
	}
	return !reflect.DeepEqual(c.library.Swap(&library), &library), nil
}

// Layout returns the columns of a writer's type: the IDL that it told, by announcement or TypeLookup, or else
// the type known under its name.
func (c *Catalog) Layout(typeName, told string) (*cdr.Layout, error) {
	if told != "" {
		t, err := idl.ParseAnnounced(told)
		if err != nil {
			return nil, err
		}
		return cdr.Flatten(t)
	}
	typeName = strings.TrimPrefix(typeName, "::")
	if library := c.library.Load(); library != nil {
		if t := library.Types[typeName]; t != nil {
			return cdr.Flatten(t)
		}
		if refusal := library.Refused[typeName]; refusal != nil {
			return nil, refusal
		}
	}
	return nil, fmt.Errorf("the type %s is unknown: run `sqlbus types add` on its .msg or .idl file", ros.ShownType(typeName))
}
