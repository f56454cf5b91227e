package remote

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
)

var fingerprint = regexp.MustCompile(`^SHA256:[A-Za-z0-9+/]{43}$`)

// Pin returns the options with which ssh trusts one host key and no file of known hosts. The key is a public key,
// or its SHA256 fingerprint.
func Pin(key string) ([]string, error) {
	key = strings.TrimSpace(key)
	if public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key)); err == nil {
		key = ssh.FingerprintSHA256(public)
	}
	if !fingerprint.MatchString(key) {
		return nil, errors.New(`it is neither a fingerprint ("SHA256:" and 43 characters) nor a public key ("ssh-ed25519 AAAA...")`)
	}
	// ssh runs this with the key that the host has offered, and reads the answer as known hosts.
	lookup := fmt.Sprintf(`/bin/sh -c 'test "$1" != %s || echo "$2 $3 $4"' sh %%f %%H %%t %%K`, key)
	return []string{
		"-o", "KnownHostsCommand=" + lookup, "-o", "UserKnownHostsFile=/dev/null", "-o", "GlobalKnownHostsFile=/dev/null",
		"-o", "VerifyHostKeyDNS=no", "-o", "CheckHostIP=no", "-o", "UpdateHostKeys=no",
	}, nil
}
