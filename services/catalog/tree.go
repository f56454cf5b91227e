package catalog

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/idl"
	"github.com/sqlbusrt/sqlbusrt/netio/ros"
)

const (
	msgFile    = ".msg"
	actionFile = ".action"
	idlFile    = ".idl"
	manifest   = "package.xml"
)

// ROS's tools skip a folder that holds one of these, such as a workspace's build folder.
var ignoreMarks = []string{"COLCON_IGNORE", "AMENT_IGNORE"}

// Reads reports whether a file of this name, in a folder of types, has a bearing on them.
func Reads(name string) bool {
	return slices.Contains([]string{msgFile, actionFile, idlFile}, extension(name)) || name == manifest || slices.Contains(ignoreMarks, name)
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }
func stem(path string) string      { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// tree gathers the definitions of files and folders.
type tree struct {
	*watch
	pkg     string // of all .msg files, if not empty
	folders []string
	found   definitions
}

// loadTree fails on a mistake in a file, and on two different types of one name.
func loadTree(w *watch, paths []string, pkg string) (definitions, error) {
	t := &tree{watch: w, pkg: pkg, found: definitions{}}
	var files []string
	for _, path := range paths {
		w.note(path)
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			files = append(files, path)
			continue
		}
		t.folders = append(t.folders, path)
		if files, err = t.appendFiles(files, path, nil); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		if err := t.add(file); err != nil {
			return nil, err
		}
	}
	return t.found, nil
}

// appendFiles follows links, which workspaces are full of, but not back into a folder above.
func (t *tree) appendFiles(files []string, folder string, above []stamp) ([]string, error) {
	t.note(folder)
	entries, err := os.ReadDir(folder)
	has := func(name string) bool {
		_, found := slices.BinarySearchFunc(entries, name, func(e fs.DirEntry, name string) int { return cmp.Compare(e.Name(), name) })
		return found
	}
	self := t.stamps[folder]
	if err != nil || slices.Contains(above, self) || above != nil && slices.ContainsFunc(ignoreMarks, has) {
		return files, err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch kind := extension(path); {
		case strings.HasPrefix(entry.Name(), ".") || entry.Name() == addedFolder:
		case entry.IsDir() || entry.Type() == fs.ModeSymlink && isFolder(path):
			if files, err = t.appendFiles(files, path, append(above, self)); err != nil {
				return nil, err
			}
		case kind == idlFile && (has(stem(path)+msgFile) || has(stem(path)+actionFile) || has(stem(path)+".srv")): // generated
		case kind == msgFile && filepath.Base(folder) == "srv": // the halves of a service
		case kind == idlFile || kind == msgFile || kind == actionFile:
			files = append(files, path)
		}
	}
	return files, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (t *tree) add(file string) (err error) {
	pkg := t.pkg
	if kind := extension(file); pkg == "" && (kind == msgFile || kind == actionFile) {
		if pkg, err = t.packageOf(file); err != nil {
			return err
		}
	}
	all, err := parseFile(t.watch, file, pkg, t.folders)
	if err != nil {
		return err
	}
	for _, d := range all {
		switch old := t.found[d.Name]; {
		case old == nil || old.Refusal != nil && d.Refusal == nil:
			t.found[d.Name] = d
			err = errors.Join(err, t.addNeighbours(d, file, pkg))
		case d.Refusal == nil && !old.Same(d):
			return fmt.Errorf("%s: %s is defined differently at %s", d.Place, ros.ShownType(d.Name), old.Place)
		}
	}
	return err
}

// addNeighbours lets a file that is named alone use the other messages of its package.
func (t *tree) addNeighbours(d *ros.Definition, file, pkg string) error {
	folder := filepath.Dir(file)
	if filepath.Base(folder) == "action" {
		folder = filepath.Join(filepath.Dir(folder), "msg")
	}
	for _, name := range d.Uses() {
		owner, kind, local, _ := ros.Split(name)
		if path := filepath.Join(folder, local+msgFile); owner == pkg && kind == "msg" && t.found[name] == nil && t.note(path) {
			if err := t.add(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// packageOf knows PACKAGE/msg/Name.msg, with folders below msg too. A package.xml overrules the folder's name.
func (t *tree) packageOf(file string) (string, error) {
	folder, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return "", err
	}
	for root := false; folder != "/"; folder = filepath.Dir(folder) {
		if path := filepath.Join(folder, manifest); t.note(path) {
			return t.packageIn(path)
		} else if root {
			return filepath.Base(folder), nil
		}
		root = filepath.Base(folder) == "msg" || filepath.Base(folder) == "action"
	}
	return "", fmt.Errorf("%s: its ROS package is unknown: move it to PACKAGE/%s/, or use `sqlbus types add --package PACKAGE`", file, extension(file)[1:])
}

func (t *tree) packageIn(path string) (string, error) {
	text, err := t.read(path)
	if err != nil {
		return "", err
	}
	var described struct {
		Name string `xml:"name"`
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The name is ASCII whatever the file declares, and the rest does not matter.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) {
		rest, err := io.ReadAll(r)
		return strings.NewReader(strings.ToValidUTF8(string(rest), "?")), err
	}
	if err := decoder.Decode(&described); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if name := strings.TrimSpace(described.Name); name != "" {
		return name, nil
	}
	return "", fmt.Errorf("%s: the package has no <name>", path)
}

// parseFile takes a file for IDL unless its extension says otherwise.
func parseFile(w *watch, path, pkg string, folders []string) ([]*ros.Definition, error) {
	kind := extension(path)
	switch kind {
	case ".srv":
		return nil, fmt.Errorf("%s: a service has no topic to record", path)
	case msgFile, actionFile:
	default:
		return ros.LoadIDL(idl.Loader{Folders: folders, Read: w.read}, path)
	}
	text, err := w.read(path)
	if err != nil {
		return nil, err
	}
	name := pkg + "/" + kind[1:] + "/" + stem(path)
	if kind == actionFile {
		return ros.ParseAction(path, name, text)
	}
	d, err := ros.ParseMessage(path, name, text)
	return []*ros.Definition{d}, err
}
