package idl

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func folderWith(t *testing.T, texts map[string]string) string {
	files, folder := fstest.MapFS{}, t.TempDir()
	for name, text := range texts {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(folder, files); err != nil {
		t.Fatal(err)
	}
	return folder
}

func loaderOf(folder string) Loader {
	return Loader{Folders: []string{folder}, Read: func(path string) (string, error) {
		text, err := os.ReadFile(path)
		return string(text), err
	}}
}

func TestLoad(t *testing.T) {
	folder := folderWith(t, map[string]string{
		"std/Header.idl": "#ifndef H\r\n#define H\r\n#include \"sizes.h\"\r\ntypedef long Pair[2];\r\nmodule std { struct Header { string<NAME> frame; }; };\r\n#endif\r\n",
		"std/sizes.h":    "#include \"Header.idl\"\n#define NAME 8",
		"rig/Imu.idl":    "#include <std/Header.idl>\ntypedef long Pair[2];\nstruct Imu { std::Header header; Pair p; };\nstruct Wide { long double w; };",
	})
	structs, err := loaderOf(folder).Load(filepath.Join(folder, "rig/Imu.idl"))
	var names []string
	for _, s := range structs {
		names = append(names, s.Name)
	}
	if err != nil || !slices.Equal(names, []string{"std::Header", "Imu", "Wide"}) {
		t.Fatalf("got %v, %v", names, err)
	}
	if bound := structs[1].Type.Fields[0].Type.Fields[0].Type.Length; bound != 8 {
		t.Errorf("the bound is %d", bound)
	}
	if why := structs[2].Refusal; why == nil || !strings.Contains(why.Error(), "Imu.idl:4:15: ") {
		t.Errorf("Wide is refused with %v", why)
	}
}

func TestMissingIncludeIsSuppliedOnceOrRefused(t *testing.T) {
	folder := folderWith(t, map[string]string{"a.idl": "#include \"b.idl\"\n#include \"b.idl\"\nstruct A { B b; };"})
	loader, path := loaderOf(folder), filepath.Join(folder, "a.idl")
	if _, err := loader.Load(path); err == nil || !strings.Contains(err.Error(), "a.idl:1:1: the included file b.idl is not in") {
		t.Errorf("got %v", err)
	}
	loader.Supply = func(target string) (name, text string) { return "made " + target, "struct B { long x; };" }
	if structs, err := loader.Load(path); err != nil || len(structs) != 2 || structs[0].Pos.Filename != "made b.idl" {
		t.Errorf("got %v, %v", structs, err)
	}
}
