package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/catalog"
)

const typesFolder = runFolder + "/idl"

// dropBadTypes lets the recorder start without its files. It then stores the topics of those types raw.
func dropBadTypes(c *configs.Record) error {
	err := catalog.Check(c.Types)
	if i := slices.IndexFunc(c.Types, func(path string) bool { return !strings.HasPrefix(path+"/", configFolder+"/") }); i >= 0 {
		err = fmt.Errorf("%s is not beside the settings file", c.Types[i])
	}
	if err != nil {
		c.Types = nil
		return fmt.Errorf("record.types: %w", err)
	}
	return nil
}

// stageTypes copies the files to where the services can read them. Those that are not listed may be included by others.
func stageTypes(c *configs.Record) error {
	if len(c.Types) == 0 {
		return nil
	}
	staged := func(path string) string { return typesFolder + strings.TrimPrefix(path, configFolder) }
	err := filepath.WalkDir(configFolder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(staged(path), 0o755)
		case !catalog.Reads(entry.Name()) && !slices.Contains(c.Types, path):
			return nil
		}
		content, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(staged(path), content, 0o644))
	})
	for i, path := range c.Types {
		c.Types[i] = staged(path)
	}
	// FAT ignores the case of a name, and the copies do not.
	if unfit := catalog.Check(c.Types); err != nil || unfit != nil {
		c.Types = nil
		return fmt.Errorf("record.types: %w", errors.Join(err, unfit))
	}
	return nil
}
