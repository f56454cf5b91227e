package mariadb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	dataFolder  = "data"
	draftFolder = "data.new"
)

// create makes the data folder unless it exists. The folder gets its name only once it is whole and on disk.
func (s server) create(ctx context.Context) error {
	data, draft := filepath.Join(s.home, dataFolder), filepath.Join(s.home, draftFolder)
	if _, err := os.Stat(data); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	script, err := bootstrapScript(s.binary)
	if err != nil {
		return err
	}
	if err := makeEmpty(draft); err != nil {
		return err
	}
	// One sync of each file at the end replaces several for each system table.
	p, err := s.start(draftFolder, strings.NewReader(script), []string{"--bootstrap", "--debug-no-sync"})
	if err != nil {
		return err
	}
	defer p.kill()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.exited:
	}
	if !p.cmd.ProcessState.Success() {
		return p.failure("could not create the database")
	}
	err = filepath.WalkDir(draft, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, syncPath(path))
	})
	if err != nil {
		return err
	}
	if err := os.Rename(draft, data); err != nil {
		return err
	}
	return errors.Join(syncPath(s.home), syncPath(s.dir.Path()))
}

// bootstrapScript makes the system tables, the administrator and the schema. mariadb-install-db would add
// help texts and the sys schema, which take most of its time, and it splits paths at spaces.
func bootstrapScript(binary string) (string, error) {
	binary, err := filepath.EvalSymlinks(binary)
	if err != nil {
		return "", err
	}
	share := filepath.Join(filepath.Dir(binary), "..", "share")
	for _, folder := range []string{"mariadb", "mysql", "."} {
		for _, file := range []string{"mariadb_system_tables.sql", "mysql_system_tables.sql"} {
			if tables, err := os.ReadFile(filepath.Join(share, folder, file)); err == nil {
				return "CREATE DATABASE IF NOT EXISTS mysql;\nUSE mysql;\n" + string(tables) + "\n" +
					`INSERT INTO global_priv VALUES ('localhost', 'root', '{"access":18446744073709551615}');` + "\n" +
					"CREATE DATABASE " + Schema + ";\n", nil
			}
		}
	}
	return "", fmt.Errorf("MariaDB's script for its system tables is not under %s: reinstall mariadb-server-core", share)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
