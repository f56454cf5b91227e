package idl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// Loader reads IDL files with what they include.
type Loader struct {
	// Folders are where an #include is looked for, after the folder of its file.
	Folders []string
	// Read gives a file's text. It is also asked for the places where an included file is not.
	Read func(path string) (string, error)
	// Supply, if set, may make up an included file that is nowhere. It returns no name for one that it does not.
	Supply func(target string) (name, text string)
}

// Struct is a struct of a file, or of one that it includes.
type Struct struct {
	Name    string
	Pos     lexer.Position
	Type    *types.Type
	Refusal error // why there is no Type
}

// Load returns a file's structs. A mistake in it is an error; a struct that uses an unsupported construct is
// only refused. Files that are loaded separately share no names, as with an IDL compiler.
func (l Loader) Load(path string) ([]Struct, error) {
	u := unit{Loader: l, supplied: map[string]bool{}}
	text, err := u.readOnce(path)
	if err != nil {
		return nil, err
	}
	symbols, err := compile(path, text, u.include)
	var structs []Struct
	for _, s := range symbols {
		if refusal := s.check(); refusal != nil {
			structs = append(structs, Struct{Name: s.name, Pos: s.pos, Refusal: refusal})
		} else {
			structs = append(structs, Struct{Name: s.typ.Name, Pos: s.pos, Type: s.typ})
		}
	}
	return structs, err
}

// unit is one file with all that it includes.
type unit struct {
	Loader
	seen     []fs.FileInfo
	supplied map[string]bool
}

func (u *unit) include(from, target string) (name, text string, err error) {
	places := append([]string{filepath.Dir(from)}, u.Folders...)
	for _, folder := range places {
		if name = target; !filepath.IsAbs(target) {
			name = filepath.Join(folder, target)
		}
		if text, err = u.readOnce(name); !errors.Is(err, fs.ErrNotExist) {
			return name, text, err
		}
	}
	if u.supplied[target] {
		return target, "", nil
	}
	if u.Supply != nil {
		if name, text = u.Supply(target); name != "" {
			u.supplied[target] = true
			return name, text, nil
		}
	}
	return "", "", fmt.Errorf("the included file %s is not in %s", target, strings.Join(places, " or "))
}

func (u *unit) readOnce(path string) (string, error) {
	if info, err := os.Stat(path); err == nil {
		if slices.ContainsFunc(u.seen, func(seen fs.FileInfo) bool { return os.SameFile(seen, info) }) {
			return "", nil
		}
		u.seen = append(u.seen, info)
	}
	return u.Read(path)
}
