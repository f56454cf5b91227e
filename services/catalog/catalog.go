// Package catalog finds the type of a writer's samples.
package catalog

import (
	"fmt"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/idl"
)

// The type of rt-bench's and ddsperf's topics, which is known so that a test needs no configuration.
const (
	perfTopics = "DDSPerf"
	perfType   = "KeyedSeq"
	perfIDL    = "struct KeyedSeq { uint32 seq; @key uint32 keyval; sequence<octet> baggage; };"
)

// Catalog holds the types of the configured .idl files, by scoped name.
type Catalog struct{ library idl.Library }

// Open finds the types that the configuration makes known. The catalog is safe for concurrent use.
func Open(c *configs.Config) (*Catalog, error) {
	library, err := idl.LoadLibrary(c.Record.Types)
	return &Catalog{library}, err
}

// Check reports what is wrong with type files and folders.
func Check(paths []string) error {
	_, err := idl.LoadLibrary(paths)
	return err
}

// Layout returns the columns of a writer's type: the one that it announced, or else the one that the
// configuration has under its name.
func (c *Catalog) Layout(topic, typeName, announced string) (*cdr.Layout, error) {
	typeName = strings.TrimPrefix(typeName, "::")
	t := c.library.Types[typeName]
	if announced == "" && t == nil && typeName == perfType && strings.HasPrefix(topic, perfTopics) {
		announced = perfIDL
	}
	if announced != "" {
		var err error
		if t, err = idl.ParseAnnounced(announced); err != nil {
			return nil, err
		}
	}
	if refusal := c.library.Refused[typeName]; t == nil && refusal != nil {
		return nil, refusal
	}
	if t == nil {
		return nil, fmt.Errorf("the type %s is unknown: list its .idl file under [record] types", typeName)
	}
	return cdr.Flatten(t)
}
