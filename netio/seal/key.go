// Package seal holds the site key and everything that is derived from it.
package seal

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

const keySize = 32

// Key is a site key. Each use has a subkey of its own.
type Key struct {
	site  wire.Site
	marks [keySize]byte
	boxes cipher.AEAD
}

// Generate returns the text of a new key file.
func Generate() []byte {
	secret := make([]byte, keySize)
	_, _ = rand.Read(secret) // it cannot fail
	return append(hex.AppendEncode(nil, secret), '\n')
}

// Load reads a key file. A missing one that is optional gives nil, and no error.
func Load(path string, optional bool) (*Key, error) {
	text, err := os.ReadFile(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the site key: %w", err)
	}
	key, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// Parse reads the text of a key file.
func Parse(text []byte) (*Key, error) {
	text, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	secret, err := hex.AppendDecode(nil, bytes.TrimSpace(text))
	if err != nil || len(secret) != keySize {
		return nil, errors.New("not a site key: it should hold the 64 hexadecimal digits that `sqlbus key export` prints")
	}
	derive := func(use string) [keySize]byte { return blake2b.Sum256(slices.Concat(secret, []byte(use))) }
	site, boxKey := derive("site"), derive("box")
	boxes, err := chacha20poly1305.NewX(boxKey[:])
	return &Key{site: wire.Site(site[:]), marks: derive("mark"), boxes: boxes}, err
}

// Site is the key's public name. It is zero for a nil key.
func (k *Key) Site() wire.Site {
	if k == nil {
		return wire.Site{}
	}
	return k.site
}

// Sign sets the MAC of a mark from one participant to another. It does not allocate.
func (k *Key) Sign(recorder, writer wire.Prefix, mark *wire.Mark) {
	mark.MAC = [16]byte{}
	// BLAKE2 cannot be length-extended, so a key in front of the message makes a sound MAC.
	var room [keySize + 2*len(wire.Prefix{}) + wire.MaxControlSize]byte
	sum := blake2b.Sum256(mark.Append(append(append(append(room[:0], k.marks[:]...), recorder[:]...), writer[:]...)))
	mark.MAC = [16]byte(sum[:])
}

// Verify reports whether Sign made the mark's MAC.
func (k *Key) Verify(recorder, writer wire.Prefix, mark wire.Mark) bool {
	claimed := mark.MAC
	k.Sign(recorder, writer, &mark)
	return subtle.ConstantTimeCompare(claimed[:], mark.MAC[:]) == 1
}

// Seal appends a random nonce and the encrypted message, bound to its context, to dst.
func (k *Key) Seal(dst, message, context []byte) []byte {
	var nonce [chacha20poly1305.NonceSizeX]byte
	_, _ = rand.Read(nonce[:]) // it cannot fail
	return k.boxes.Seal(append(dst, nonce[:]...), nonce[:], message, context)
}

// Open appends the message in a box to dst. It fails unless the key and the context are those of Seal.
func (k *Key) Open(dst, box, context []byte) ([]byte, error) {
	if len(box) < chacha20poly1305.NonceSizeX {
		return nil, errors.New("sealed message is cut short")
	}
	return k.boxes.Open(dst, box[:chacha20poly1305.NonceSizeX], box[chacha20poly1305.NonceSizeX:], context)
}
