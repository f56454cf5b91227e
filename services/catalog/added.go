package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/ros"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

// An added type is a file of its own, so that commands need no lock and damage costs one type. It holds the
// heading, the quoted place that the type came from, and from the next line on self-contained IDL.
const (
	addedFolder  = "added-types"
	addedHeading = "// sqlbus type, format 1, from "
)

// addedTypes are parsed on first use.
type addedTypes map[string]func() *ros.Definition

func addedPath(dir, name string) string {
	return filepath.Join(dir, addedFolder, url.PathEscape(name)+idlFile)
}

func loadAdded(w *watch, dir string) (addedTypes, error) {
	folder := filepath.Join(dir, addedFolder)
	if !w.note(folder) {
		return nil, nil
	}
	entries, err := os.ReadDir(folder)
	all := addedTypes{}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		name, _ := url.PathUnescape(stem(path))
		if path != addedPath(dir, name) {
			continue
		}
		text, err := w.readUnwatched(path)
		all[name] = sync.OnceValue(func() *ros.Definition { return parseAdded(name, path, text, err) })
	}
	return all, err
}

func parseAdded(name, path, text string, err error) *ros.Definition {
	heading, body, _ := strings.Cut(text, "\n")
	place, unquoted := strconv.Unquote(strings.TrimPrefix(heading, addedHeading))
	if unquoted != nil {
		err = cmp.Or(err, errors.New("it is not in this version's format"))
	}
	t, unparsed := idl.ParseAnnounced(body)
	if err = cmp.Or(err, unparsed); err != nil {
		return &ros.Definition{Name: name, Place: path, Refusal: fmt.Errorf("%s: %w; add %s again", path, err, ros.ShownType(name))}
	}
	return ros.Whole(t, place)
}

// Addition is what became of one type that was to be added.
type Addition struct {
	Name     string // as ROS shows it
	Replaced bool
	Refusal  error // why it was left out, if it was
}

// Add stores the types of files and folders in the state folder, each complete with the types that it uses.
// pkg, unless empty, is the ROS package of the .msg files. After a mistake in a file, nothing is stored.
func Add(config *configs.Config, paths []string, pkg string) ([]Addition, error) {
	paths = slices.Clone(paths)
	for i := range paths {
		var err error
		if paths[i], err = filepath.Abs(paths[i]); err != nil {
			return nil, err
		}
	}
	given, err := loadTree(newWatch(), paths, pkg)
	if err != nil {
		return nil, err
	}
	if len(given) == 0 {
		return nil, fmt.Errorf("there is no .msg or .action file, and no IDL struct, in %s", strings.Join(paths, " or "))
	}
	known, err := Open(config)
	if err != nil {
		return nil, err
	}
	if err := makeAddedFolder(config.Dir); err != nil {
		return nil, explainDenial(err)
	}
	linker := ros.NewLinker(func(name string) *ros.Definition {
		if d := given[name]; d != nil {
			return d
		}
		return known.definition(name)
	})
	var done []Addition
	for _, name := range slices.Sorted(maps.Keys(given)) {
		t, refusal := linker.Type(name)
		if refusal == nil {
			if err := writeAdded(addedPath(config.Dir, name), given[name].Place, idl.Format(t)); err != nil {
				return done, explainDenial(err)
			}
		}
		done = append(done, Addition{ros.ShownType(name), known.added.value[name] != nil, refusal})
	}
	return done, state.SyncFolder(filepath.Join(config.Dir, addedFolder))
}

// makeAddedFolder lets all read who can enter the state folder, since the services may be other users.
func makeAddedFolder(dir string) error {
	if _, err := state.Open(dir); err != nil {
		return err
	}
	folder := filepath.Join(dir, addedFolder)
	if err := os.Mkdir(folder, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(os.Chmod(folder, 0o755), state.SyncFolder(dir))
}

func writeAdded(path, place, text string) error {
	text = addedHeading + strconv.Quote(place) + "\n" + text
	return renameio.WriteFile(path, []byte(text), 0o644, renameio.IgnoreUmask(), renameio.WithTempDir(filepath.Dir(path)))
}

// Remove forgets a type that was added.
func Remove(config *configs.Config, name string) error {
	err := os.Remove(addedPath(config.Dir, ros.Canonical(name)))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is not among the added types: `sqlbus types --all` shows where each type is from", name)
	} else if err != nil {
		return explainDenial(err)
	}
	return state.SyncFolder(filepath.Join(config.Dir, addedFolder))
}

func explainDenial(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: only the state folder's owner can change its types, which for the installed services is root", err)
	}
	return err
}
