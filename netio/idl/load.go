package idl

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Library holds the structs of a set of IDL files, by scoped name.
type Library struct {
	Types   map[string]*types.Type
	Refused map[string]error // why each of the other structs cannot be used
}

// LoadLibrary reads the files in paths, and the .idl files at any depth in the folders among them. An
// #include is looked for beside its file and then in those folders. A mistake in a file is an error, and so
// are two different structs of one name; a struct that uses an unsupported construct is only refused.
func LoadLibrary(paths []string) (Library, error) {
	files, folders, err := findFiles(paths)
	if err != nil {
		return Library{}, err
	}
	library := Library{Types: map[string]*types.Type{}, Refused: map[string]error{}}
	first := map[string]*symbol{}
	for _, file := range files {
		structs, err := compileFile(file, folders)
		if err != nil {
			return Library{}, err
		}
		for _, s := range structs {
			if err := s.check(); err != nil {
				library.Refused[s.name] = err
			} else if old := first[s.typ.Name]; old == nil {
				first[s.typ.Name], library.Types[s.typ.Name] = s, s.typ
			} else if !reflect.DeepEqual(old.typ, s.typ) {
				return Library{}, errorAt(s.pos, "struct %s is defined differently at %v", s.name, old.pos)
			}
		}
	}
	return library, nil
}

func findFiles(paths []string) (files, folders []string, err error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, nil, err
		}
		if !info.IsDir() {
			files = append(files, path)
			continue
		}
		folders = append(folders, path)
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.EqualFold(filepath.Ext(name), ".idl") {
				files = append(files, filepath.Join(path, name))
			}
			return err
		})
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return files, folders, nil
}

// unit is one file with all that it includes. Units share no names, as with an IDL compiler.
type unit struct {
	folders []string
	seen    []fs.FileInfo
}

func compileFile(path string, folders []string) ([]*symbol, error) {
	u := unit{folders: folders}
	text, err := u.readOnce(path)
	if err != nil {
		return nil, err
	}
	return compile(path, text, u.include)
}

func (u *unit) include(from, target string) (name, text string, err error) {
	places := append([]string{filepath.Dir(from)}, u.folders...)
	for _, folder := range places {
		if name = target; !filepath.IsAbs(target) {
			name = filepath.Join(folder, target)
		}
		if text, err = u.readOnce(name); !os.IsNotExist(err) {
			return name, text, err
		}
	}
	return "", "", fmt.Errorf("the included file %s is not in %s", target, strings.Join(places, " or "))
}

func (u *unit) readOnce(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	for _, seen := range u.seen {
		if os.SameFile(seen, info) {
			return "", nil
		}
	}
	u.seen = append(u.seen, info)
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(data), err
}
