package result

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const sample = `{"format":"rt-bench","version":1,"label":"µ","measurements":[{"name":"wakeup","count":4,"min_ns":10,"max_ns":90,` +
	`"histogram":[[10,1],[20,2]],"overflows":1,"timeline":{"slot_ns":5,"max_ns":[90]}},{"name":"throughput","per_second":7}]}`

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFileKeepsEverything(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := &Run{
			Label: rapid.String().Draw(t, "label"), Started: time.Unix(1e9, 5).UTC(), Other: &Machine{CPUs: 2},
			Measurements: []*Measurement{recorded(latencies.Draw(t, "times")), Rate("throughput", 10, time.Minute)},
		}
		var file bytes.Buffer
		must(t, run.Encode(&file))
		if got, err := Decode(&file); err != nil || !reflect.DeepEqual(got, run) {
			t.Fatalf("got %+v: %v", got, err)
		}
	})
}

func TestFileAsWindowsSavesIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample + "\r\n")
	must(t, err)
	for _, content := range []string{"\ufeff" + sample, utf16} {
		if run, err := Decode(strings.NewReader(content)); err != nil || run.Label != "µ" {
			t.Errorf("got %+v: %v", run, err)
		}
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	with := func(old, changed string) string { return strings.Replace(sample, old, changed, 1) }
	for content, want := range map[string]string{
		" \n":                          "empty",
		"[1]":                          "not a result",
		`{"name":"x"}`:                 "not a result",
		"\x7fELF":                      "not a result",
		"# Histogram\n000000 000001\n": "rt-bench import",
		"T: 0 ( 1234) P:80":            "rt-bench import",
		`{"rt_test_version:": "2.40"}`: "rt-bench import",
		sample + sample:                "one run",
		`{"format":"rt-bench","version":2,"measurements":"new"}`: "newer rt-bench",

		with(`"version":1,`, ""):                       "version",
		with(`[{`, `[null,{`):                          "measurement 1 is null",
		with(`"version":1`, `"version":1.0`):           "version cannot be number 1.0",
		with(`"count":4`, `"count":NaN`):               "near byte",
		with(`"count":4`, `"count":"4"`):               "count cannot be string",
		with(`"count":4`, `"count":5`):                 "hold 4 samples, but count is 5",
		with(`"count":4`, `"count":4,"lost":-1`):       "out of range",
		with(`"count":4`, `"count":4,"kind":"x"`):      "no kind",
		with(`[20,2]`, `[10,2]`):                       "out of order",
		with(`[10,1]`, `[-10,1]`):                      "not from 0 to max_ns",
		with(`[20,2]`, `[91,2]`):                       "not from 0 to max_ns",
		with(`[20,2]`, `[20,-2]`):                      "out of range",
		with(`[20,2]`, `[20,9223372036854775807]`):     "out of range",
		with(`"min_ns":10`, `"min_ns":91`):             "min_ns",
		with(`:90,`, `:9223372036854775807,`):          "max_ns",
		with(`"slot_ns":5`, `"slot_ns":0`):             "timeline",
		with(`"per_second":7`, `"per_second":1e-300`):  "rate",
		with(`"throughput"`, `"wakeup"`):               "twice",
		with(`"throughput"`, `"/"`):                    "name",
		with(`"label"`, `"setup":{"size":-1},"label"`): "negative",
	} {
		if _, err := Decode(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, without %q", content, err, want)
		}
	}
}

func TestEveryTruncationIsNamed(t *testing.T) {
	for end := 1; end < len(sample); end++ {
		if _, err := Decode(strings.NewReader(sample[:end])); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("%s\ngave %v", sample[:end], err)
		}
	}
}

func TestEndlessFileIsRefused(t *testing.T) {
	if _, err := Read("/dev/zero"); err == nil || !strings.Contains(err.Error(), "128 MiB") {
		t.Error(err)
	}
}

func TestWriteReplacesWhatALinkNames(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	must(t, os.WriteFile(file, []byte("old"), 0o600))
	must(t, os.Symlink(file, link))
	reader, err := os.Open(file)
	must(t, err)
	defer reader.Close()

	must(t, (&Run{Label: "new"}).Write(link))
	if run, err := Read(file); err != nil || run.Label != "new" {
		t.Errorf("got %+v: %v", run, err)
	}
	if old, _ := io.ReadAll(reader); string(old) != "old" {
		t.Errorf("a reader of the old file saw %q", old)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 || entries[1].Type() != os.ModeSymlink {
		t.Errorf("the folder holds %v", entries)
	}
	if err := new(Run).Write(filepath.Join(dir, "no", "file")); err == nil || !strings.Contains(err.Error(), "no/file:") {
		t.Error(err)
	}
}

func TestWriteIntoAPipe(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, (&Run{Label: "piped"}).Write(pipe))
	if run, err := Decode(reader); err != nil || run.Label != "piped" {
		t.Errorf("got %+v: %v", run, err)
	}
}
