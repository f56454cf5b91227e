package idl

import (
	"maps"
	"os"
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

func TestLoad(t *testing.T) {
	library, err := LoadLibrary([]string{folderWith(t, map[string]string{
		"std/Header.idl": "\uFEFF#ifndef H\r\n#define H\r\n#include \"sizes.h\"\r\ntypedef long Pair[2];\r\nmodule std { struct Header { string<NAME> frame; }; };\r\n#endif\r\n",
		"std/sizes.h":    "#include \"Header.idl\"\n#define NAME 8",
		"rig/Imu.IDL":    "#include <std/Header.idl>\ntypedef long Pair[2];\nstruct Imu { std::Header header; Pair p; };\nstruct Wide { wstring w; };",
		"notes.txt":      "not IDL",
	})})
	if names := slices.Sorted(maps.Keys(library.Types)); err != nil || !slices.Equal(names, []string{"Imu", "std::Header"}) {
		t.Fatalf("got %v, %v", names, err)
	}
	if bound := library.Types["Imu"].Fields[0].Type.Fields[0].Type.Length; bound != 8 {
		t.Errorf("the bound is %d", bound)
	}
	if why := library.Refused["Wide"]; why == nil || !strings.Contains(why.Error(), "Imu.IDL:4:15: wide strings are not supported") {
		t.Errorf("Wide is refused with %v", why)
	}
}

func TestLoadRefusesMistakes(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"a.idl:1:1: the included file b.idl is not in": {"a.idl": `#include "b.idl"`},
		"b.idl:1:1: struct A is defined differently":   {"a.idl": "struct A { long x; };", "b.idl": "struct A { short x; };"},
	} {
		if _, err := LoadLibrary([]string{folderWith(t, files)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
