package shard

import (
	"errors"
	"io/fs"
	"os"

	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// Learn stores the IDL of a type that a writer's TypeLookup service has given.
func (f Folder) Learn(typeID, idl string) error {
	_, err := state.CreateShared(f.typePath(typeID), func() []byte { return []byte(idl) })
	return err
}

// Learned returns what Learn stored, or nothing.
func (f Folder) Learned(typeID string) (string, error) {
	text, err := os.ReadFile(f.typePath(typeID))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

// LearnedCount grows with each type that is learned.
func (f Folder) LearnedCount() (int, error) {
	names, err := fs.Glob(os.DirFS(f.path("types")), "*.idl")
	return len(names), err
}

func (f Folder) typePath(typeID string) string { return f.path("types", typeID+".idl") }
