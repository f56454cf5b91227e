// Package remotetest is an SSH server for tests. The real ssh logs in to it, and it runs each command with sh.
package remotetest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sqlbusrt/sqlbusrt/bench/remote"
	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// Server lasts until the test ends, and takes the commands that it started with it.
type Server struct {
	// Destination is a URL with the server's address, and Config is a file for `ssh -F` that gets in there.
	Destination, Config string
	// Identity and KnownHosts are the files that Config names. HostKey is the server's public key.
	Identity, KnownHosts, HostKey string

	namespace *nettest.Host
	env       []string
	running   sync.WaitGroup
}

// Start listens on the address of a namespace and runs the commands there, or uses loopback if that is nil.
// The commands get this process's environment with env on top.
func Start(t testing.TB, namespace *nettest.Host, env ...string) *Server {
	t.Helper()
	rigtest.NeedProgram(t, "ssh")
	s := &Server{namespace: namespace, env: append(os.Environ(), env...)}
	listener, err := s.listen()
	if err != nil {
		t.Fatal(err)
	}
	// The test's own context ends before its cleanups, which may still need the server.
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	t.Cleanup(func() { cancel(); _ = listener.Close(); s.running.Wait() })
	config, err := s.makeKeys(t.TempDir(), listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	s.running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.running.Go(func() { s.serve(ctx, conn, config) })
		}
	})
	return s
}

// Host is the server as a caller of package remote names it.
func (s *Server) Host() remote.Host {
	return remote.Host{Destination: s.Destination, Options: []string{"-F", s.Config}}
}

func (s *Server) listen() (listener net.Listener, err error) {
	if s.namespace == nil {
		return net.Listen("tcp4", "127.0.0.1:0")
	}
	err = s.namespace.Do(func() error {
		listener, err = net.Listen("tcp4", netip.AddrPortFrom(s.namespace.Addr, 0).String())
		return err
	})
	return listener, err
}

// makeKeys writes the client's files, and returns the server's side of them.
func (s *Server) makeKeys(folder, address string) (*ssh.ServerConfig, error) {
	_, hostKey, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	_, userKey, _ := ed25519.GenerateKey(nil)
	host, hostErr := ssh.NewSignerFromKey(hostKey)
	user, userErr := ssh.NewSignerFromKey(userKey)
	identity, err := ssh.MarshalPrivateKey(userKey, "")
	if err := errors.Join(hostErr, userErr, err); err != nil {
		return nil, err
	}
	s.Destination, s.HostKey = "ssh://root@"+address, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(host.PublicKey())))
	s.Config, s.Identity, s.KnownHosts = filepath.Join(folder, "ssh_config"), filepath.Join(folder, "key"), filepath.Join(folder, "known_hosts")
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("not the test's key")
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	return config, errors.Join(
		os.WriteFile(s.Identity, pem.EncodeToMemory(identity), 0o600),
		os.WriteFile(s.KnownHosts, []byte(knownhosts.Line([]string{address}, host.PublicKey())+"\n"), 0o600),
		os.WriteFile(s.Config, fmt.Appendf(nil, "IdentitiesOnly yes\nIdentityFile %q\nUserKnownHostsFile %q\n", s.Identity, s.KnownHosts), 0o600),
	)
}
