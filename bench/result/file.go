package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	formatName    = "rt-bench"
	formatVersion = 1
)

// Encode writes the run as JSON.
func (r *Run) Encode(w io.Writer) error {
	r.Format, r.Version = formatName, formatVersion
	return json.NewEncoder(w).Encode(r)
}

// Read reads a result file.
func Read(path string) (*Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	run, err := Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, nil
}

// Decode reads what Encode wrote.
func Decode(r io.Reader) (*Run, error) {
	run := new(Run)
	if err := json.NewDecoder(r).Decode(run); err != nil {
		return nil, err
	}
	if run.Format != formatName || run.Version != formatVersion {
		return nil, errors.New("not a result of rt-bench")
	}
	return run, nil
}
