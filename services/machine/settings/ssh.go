package settings

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// keyInText finds a key that opens a string or a value, so not one that a comment or an option comes before.
var keyInText = regexp.MustCompile(`(?m)(?:^\s*|["'“”‘’]|[=\[,]\s*)((?:ssh|ecdsa|sk)-\S+ AAAA[\w+/=]+)`)

func (m *Machine) checkSSH() error {
	for i, text := range m.SSHKeys {
		if m.SSHKeys[i] = authorizedKey(text); m.SSHKeys[i] == "" {
			return fmt.Errorf("machine.ssh_keys: entry %d is not one whole public key; "+
				"paste the line of a file such as id_ed25519.pub, with no options before it", i+1)
		}
	}
	if m.SSHHostKey == "" {
		return nil
	}
	m.SSHHostKey = strings.Join(strings.FieldsFunc(m.SSHHostKey, func(r rune) bool { return r == '\r' || r == '\n' }), "\n") + "\n"
	if _, err := ssh.ParsePrivateKey([]byte(m.SSHHostKey)); err != nil {
		return errors.New("machine.ssh_host_key: not a private key without a passphrase, as ssh-keygen writes it")
	}
	return nil
}

// authorizedKey returns the one key in text without its comment, or nothing.
func authorizedKey(text string) string {
	text = strings.TrimSpace(text)
	key, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil || len(options) > 0 || strings.Contains(comment, " AAAA") || strings.ContainsAny(text, "\r\n") {
		return ""
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// SalvageKeys returns the public keys in a file that Parse refused, so that its author can log in and mend it.
func SalvageKeys(content []byte) (keys []string) {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for _, match := range keyInText.FindAllStringSubmatch(line, -1) {
			if key := authorizedKey(match[1]); key != "" {
				keys = append(keys, key)
			}
		}
	}
	return keys
}
