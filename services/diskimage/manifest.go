package diskimage

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// The manifest is JSON padded with zeros. It comes before all partitions, so a stream can be checked without seeking.
const (
	manifestOffset = 64 << 10
	manifestSize   = 4 << 10
	manifestEnd    = manifestOffset + manifestSize

	product = "sqlbusrt"
	format  = 1
)

// The ways in which an image can be unfit.
var (
	ErrForeign   = errors.New("not a SQLbusRT image")
	ErrTruncated = errors.New("the image is truncated: copy or download it again")
	ErrDamaged   = errors.New("the image is damaged, or was changed after it was built")
)

// Manifest describes an image as it was built.
type Manifest struct {
	Product     string `json:"product"`
	Format      int    `json:"format"`
	Version     string `json:"version"`
	RootOffset  int64  `json:"root_offset"`
	RootSize    int64  `json:"root_size"`
	RootSHA256  string `json:"root_sha256"`
	ImageSize   int64  `json:"image_size"`
	ImageDigest string `json:"image_digest"`
}

// VerifyRoot reads RootSize bytes, and fails unless they are the image's root.
func (m Manifest) VerifyRoot(r io.Reader) error {
	sum := sha256.New()
	n, err := io.CopyBuffer(sum, io.LimitReader(r, m.RootSize), make([]byte, BlockSize))
	switch {
	case err != nil:
		return err
	case n < m.RootSize:
		return fmt.Errorf("%w (the root has %d of %d bytes)", ErrTruncated, n, m.RootSize)
	case hex.EncodeToString(sum.Sum(nil)) != m.RootSHA256:
		return fmt.Errorf("%w: the root's SHA-256 is not the manifest's", ErrDamaged)
	}
	return nil
}

func parseManifest(area []byte) (Manifest, error) {
	var m Manifest
	if !bytes.HasPrefix(area, []byte(`{"product":"`+product+`"`)) {
		return m, ErrForeign
	}
	// A newer format may give a field another type, which is an error that still fills in the rest.
	err := json.Unmarshal(bytes.TrimRight(area, "\x00"), &m)
	switch {
	case m.Format > format:
		return m, fmt.Errorf("the image has format %d, and this sqlbus reads only format %d: use a newer sqlbus", m.Format, format)
	case err != nil || !m.plausible():
		return m, fmt.Errorf("%w: its manifest is not valid", ErrDamaged)
	}
	return m, nil
}

func (m Manifest) plausible() bool {
	return m.Format == format && m.ImageSize >= BlockSize && m.ImageSize%BlockSize == 0 && len(m.ImageDigest) == len(blankDigest) &&
		m.RootOffset >= BlockSize && m.RootSize > 0 && m.RootSize <= min(SlotSize, m.ImageSize-m.RootOffset)
}

func (m Manifest) encode() ([]byte, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	if len(text) > manifestSize {
		return nil, fmt.Errorf("a version of %d bytes does not fit in the manifest", len(m.Version))
	}
	return append(text, zeros[:manifestSize-len(text)]...), nil
}
