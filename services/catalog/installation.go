package catalog

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/ros"
)

// installation is a sourced ROS installation with its overlays. It has thousands of types, so each is read only
// when it is asked for. A nil one has none.
type installation struct {
	watch  *watch
	shares []string    // the first that has a type wins
	asked  definitions // nil for a name that it lacks
}

// reopen asks again for all that was asked of the old one, so that the watch covers it.
func (old *installation) reopen(w *watch) *installation {
	in := &installation{watch: w, asked: definitions{}}
	for _, prefix := range filepath.SplitList(os.Getenv("AMENT_PREFIX_PATH")) {
		if prefix != "" {
			in.shares = append(in.shares, filepath.Join(prefix, "share"))
		}
	}
	if old != nil {
		for name := range old.asked {
			in.find(name)
		}
	}
	return in
}

func (in *installation) find(name string) *ros.Definition {
	if in == nil || in.shares == nil {
		return nil
	}
	d, known := in.asked[name]
	if !known {
		d = in.read(name)
		in.asked[name] = d
	}
	return d
}

func (in *installation) read(name string) *ros.Definition {
	pkg, folder, local, ok := ros.Split(name)
	if !ok || folder == "srv" {
		return nil
	}
	if folder == "action" {
		local, _, _ = strings.Cut(local, "_")
	}
	for _, share := range in.shares {
		if !in.watch.note(filepath.Join(share, pkg)) {
			continue
		}
		for _, kind := range []string{"." + folder, idlFile} {
			path := filepath.Join(share, pkg, folder, local+kind)
			if !in.watch.note(path) {
				continue
			}
			all, err := parseFile(in.watch, path, pkg, nil)
			if err != nil {
				return &ros.Definition{Name: name, Place: path, Refusal: err}
			}
			if i := slices.IndexFunc(all, func(d *ros.Definition) bool { return d.Name == name }); i >= 0 {
				return all[i]
			}
		}
	}
	return nil
}

// names may repeat a name, and may have some that find does not know.
func (in *installation) names() (names []string) {
	if in == nil {
		return nil
	}
	for _, share := range in.shares {
		for folder, suffix := range map[string]string{"msg": "", "action": "_FeedbackMessage"} {
			paths, _ := fs.Glob(os.DirFS(share), "*/"+folder+"/*") // the pattern is well formed
			for _, path := range paths {
				names = append(names, ros.DDSType(strings.TrimSuffix(path, filepath.Ext(path))+suffix))
			}
		}
	}
	return names
}
