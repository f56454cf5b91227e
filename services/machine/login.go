package machine

import (
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"
)

// logsIn proves that a key gets in, with one that exists only in this process.
func logsIn() error {
	key, err := ssh.ParsePrivateKey(newKey())
	if err != nil {
		return err
	}
	if err := writeFile(authorizedKeys, ssh.MarshalAuthorizedKey(key.PublicKey()), 0o600); err != nil {
		return err
	}
	client, err := ssh.Dial("tcp", "127.0.0.1:22", &ssh.ClientConfig{
		User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, Timeout: time.Minute,
		HostKeyCallback: ssh.InsecureIgnoreHostKey(), // it is this machine
	})
	if err != nil {
		return fmt.Errorf("logging in fails: %w", err)
	}
	defer client.Close()
	session, err := client.NewSession()
	if err == nil {
		err = session.Run("sqlbus --version")
	}
	if err != nil {
		return fmt.Errorf("a command over SSH fails: %w", err)
	}
	return nil
}
