package state

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// The modes, before the umask, of what several services use inside a Private subfolder.
const (
	FileMode   fs.FileMode = 0o660
	FolderMode fs.FileMode = 0o770
)

// CreateOnce returns a file's content, having first made it, private and durable, if it was missing.
// Processes that race to create it all get the same content.
func CreateOnce(path string, generate func() []byte) ([]byte, error) {
	return createOnce(path, 0o600, generate)
}

// CreateShared is CreateOnce for a file that its group may use too.
func CreateShared(path string, generate func() []byte) ([]byte, error) {
	return createOnce(path, FileMode, generate)
}

func createOnce(path string, mode fs.FileMode, generate func() []byte) ([]byte, error) {
	if content, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	err := place(path, mode, generate(), func(draft *os.File) error {
		if err := draft.Sync(); err != nil {
			return err
		}
		if err := os.Link(draft.Name(), path); err != nil {
			return err
		}
		return SyncFolder(filepath.Dir(path))
	})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(path)
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// place writes content to a draft beside path and lets install give it its name, so that
// readers see all of it or nothing.
func place(path string, mode fs.FileMode, content []byte, install func(draft *os.File) error) error {
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".draft-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if _, err := draft.Write(content); err != nil {
		return err
	}
	return install(draft)
}
