package samplefile

import (
	"errors"
	"flag"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func fileWith(t testing.TB, text string) *os.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "samples")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return openFile(t, path)
}

func openFile(t testing.TB, path string) *os.File {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

// transcript gives a line such as "<a int64, b string?>" for each type, and a line for each row.
func transcript(in io.Reader, o Options) (string, error) {
	var out []string
	var current *types.Type
	r, err := NewReader(in, "samples", o)
	for err == nil {
		var row Row
		if row, err = r.Next(); err != nil {
			break
		}
		if row.Type != current {
			current = row.Type
			out = append(out, describeType(current))
		}
		out = append(out, describeRow(row))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.Join(out, "\n"), err
}

func describeType(t *types.Type) string {
	var fields []string
	for _, f := range t.Fields {
		text := f.Name + " " + f.Type.Kind.String()
		if f.Optional {
			text += "?"
		}
		if f.Key {
			text += " key"
		}
		fields = append(fields, text)
	}
	return "<" + strings.Join(fields, ", ") + ">"
}

func describeRow(row Row) string {
	var cells []string
	for i, v := range row.Values {
		text := string(cdr.AppendText(nil, row.Type.Fields[i].Type, v))
		if v.Null {
			text = "NULL"
		}
		cells = append(cells, text)
	}
	text := strings.Join(cells, "|")
	if !row.Time.IsZero() {
		text += " @" + row.Time.Format(time.RFC3339Nano)
	}
	return text
}

func expect(t *testing.T, in io.Reader, o Options, want string) {
	t.Helper()
	if got, err := transcript(in, o); got != want || err != nil {
		t.Errorf("got error %v and\n%s\nwant\n%s", err, got, want)
	}
}

// trickle is a pipe that has one line ready at a time.
type trickle struct {
	rest  string
	given int
}

func (p *trickle) Read(b []byte) (int, error) {
	if p.rest == "" {
		return 0, io.EOF
	}
	line, _, _ := strings.Cut(p.rest, "\n")
	n := copy(b, p.rest[:min(len(line)+1, len(p.rest))])
	p.rest = p.rest[n:]
	p.given++
	return n, nil
}
