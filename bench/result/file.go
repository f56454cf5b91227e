package result

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"

	"github.com/sqlbusrt/sqlbusrt/services/cli"
)

const (
	formatName    = "rt-bench"
	formatVersion = 1
	// maxFileBytes is several times what a run on 256 CPUs writes.
	maxFileBytes = 128 << 20
)

var (
	errForeign     = errors.New("not a result of rt-bench")
	cyclictestSign = regexp.MustCompile(`(?m)^# (Histogram|Max Latencies|/dev/cpu_dma_latency)|T: ?\d+ \( *\d+\) |"rt_test_version:?"`)
)

// Encode writes the run as JSON.
func (r *Run) Encode(w io.Writer) error {
	r.Format, r.Version = formatName, formatVersion
	return json.NewEncoder(w).Encode(r)
}

// Write saves the run as WriteFile does.
func (r *Run) Write(path string) error {
	var content bytes.Buffer
	if err := r.Encode(&content); err != nil {
		return err
	}
	return WriteFile(path, content.Bytes())
}

// WriteFile replaces a file whole or not at all. It follows a link, and writes into a device or a pipe.
func WriteFile(path string, content []byte) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	if info, err := os.Lstat(target); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o666)
	}
	if err := renameio.WriteFile(target, content, 0o666, renameio.WithTempDir(filepath.Dir(target))); err != nil {
		if temporary, ok := errors.AsType[*os.PathError](err); ok {
			err = temporary.Err
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// Read reads a result file.
func Read(path string) (*Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	run, err := Decode(file)
	if _, named := errors.AsType[*os.PathError](err); err != nil && !named {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, err
}

// Decode reads what Encode wrote, and refuses a run whose figures contradict each other.
func Decode(r io.Reader) (*Run, error) {
	content, err := io.ReadAll(io.LimitReader(cli.WithoutBOM(r), maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("it is larger than a result may be, which is %d MiB", maxFileBytes>>20)
	}
	if err := identify(content); err != nil {
		return nil, err
	}
	run := new(Run)
	if err := json.Unmarshal(content, run); err != nil {
		return nil, fmt.Errorf("the result is damaged: %w", ExplainJSON(err))
	}
	if err := run.Check(); err != nil {
		return nil, fmt.Errorf("the result is damaged: %w", err)
	}
	return run, nil
}

// ExplainJSON words a decoder's error by the file's key or byte, not by Go's types.
func ExplainJSON(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be %s", cmp.Or(wrong.Field, "the whole"), wrong.Value)
	}
	if wrong, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("near byte %d: %w", wrong.Offset, err)
	}
	return err
}

// identify looks at the format and the version alone, since another version may give other keys another type.
func identify(content []byte) error {
	var head struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	err := decoder.Decode(&head)
	looksOurs := bytes.Contains(content, []byte(`"format"`)) && bytes.Contains(content, []byte(`"`+formatName+`"`))
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case head.Format != formatName && !looksOurs && cyclictestSign.Match(content):
		return errors.New("this is cyclictest's output: make a result of it with `rt-bench import FILE --out RESULT`")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is cut short: its JSON does not end")
	case err != nil && looksOurs:
		return fmt.Errorf("the result is damaged: %w", ExplainJSON(err))
	case head.Format != formatName:
		return errForeign
	case head.Version > formatVersion:
		return fmt.Errorf("its format is version %d and this rt-bench reads version %d: use a newer rt-bench", head.Version, formatVersion)
	case head.Version != formatVersion:
		return errors.New("the result is damaged: it has no valid version")
	case len(bytes.TrimSpace(content[decoder.InputOffset():])) > 0:
		return errors.New("something follows the result: a file holds one run")
	}
	return nil
}
