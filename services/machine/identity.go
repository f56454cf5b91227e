package machine

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"
)

const authorizedKeys = runFolder + "/authorized_keys"

// machineID is random at the first boot. Later the boot loader passes it to systemd.
func machineID() (string, error) {
	text, err := os.ReadFile("/etc/machine-id")
	id := strings.TrimSpace(string(text))
	if err == nil && len(id) != 32 {
		err = errors.New("the machine has no id")
	}
	return id, err
}

func (s *setup) name() error {
	name := s.settings.Machine.Hostname
	if name == "" {
		id, err := machineID()
		if err != nil {
			return err
		}
		name = "sqlbus-" + id[len(id)-6:]
	}
	return unix.Sethostname([]byte(name))
}

// admit gives sshd its key, and the keys of those who may log in.
func (s *setup) admit() error {
	hostKey, unsaved := s.secret(s.settings.Machine.SSHHostKey, "ssh_host_key", newKey)
	if unsaved != nil {
		hostKey = newKey()
		unsaved = fmt.Errorf("the host key is a temporary one: %w", unsaved)
	}
	signer, err := ssh.ParsePrivateKey(hostKey)
	if err != nil {
		return err
	}
	keys := s.settings.Machine.SSHKeys
	if s.running.Trial {
		keys = nil
	}
	s.report.Fingerprint, s.report.SSHKeys = ssh.FingerprintSHA256(signer.PublicKey()), len(keys)
	return errors.Join(
		unsaved,
		writeFile(runFolder+"/ssh_host_key", hostKey, 0o600),
		writeFile(authorizedKeys, []byte(strings.Join(keys, "\n")+"\n"), 0o600),
	)
}

// secret returns what the settings supply, or else what the machine makes once.
func (s *setup) secret(supplied, name string, generate func() []byte) ([]byte, error) {
	if supplied != "" {
		return []byte(strings.TrimSpace(supplied) + "\n"), nil
	}
	return createOnce(s.keep+"/"+name, generate)
}

func newKey() []byte {
	// Neither call can fail, with the system's randomness and this type of key.
	_, key, _ := ed25519.GenerateKey(nil)
	block, _ := ssh.MarshalPrivateKey(key, "")
	return pem.EncodeToMemory(block)
}
