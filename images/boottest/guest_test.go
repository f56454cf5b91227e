//go:build boot

package boottest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sqlbusrt/sqlbusrt/images/vm"
)

// patience is how long a guest may take over anything before it is taken to hang.
const patience = 6 * time.Minute

// guest is a machine on a lab's network.
type guest struct {
	*lab
	vm.Machine
	address string

	qemu   *exec.Cmd
	serial *serial
	client *ssh.Client
}

// serial is a guest's serial port, through all its boots.
type serial struct {
	keys io.Writer
	mu   sync.Mutex
	text bytes.Buffer
	read int // up to here, await has passed over it
}

func (s *serial) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(b)
}

func (s *serial) next(pattern *regexp.Regexp) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	unread := s.text.String()[s.read:]
	if span := pattern.FindStringIndex(unread); span != nil {
		s.read += span[1]
	}
	return pattern.FindStringSubmatch(unread)
}

// newGuest plugs a machine into the lab's network.
func (l *lab) newGuest(m vm.Machine, model string) *guest {
	m.NICs = append([]vm.NIC{{Model: model, Backend: "tap,script=no,downscript=no,ifname=" + tap}}, m.NICs...)
	g := &guest{lab: l, Machine: m, address: guestAddress, serial: new(serial)}
	l.T.Cleanup(func() {
		if l.T.Failed() && g.client != nil {
			log, _ := g.try("systemctl --failed; journalctl --boot --lines=150", nil)
			l.T.Log(log)
		}
		if g.pullPlug(); l.T.Failed() {
			l.T.Logf("the serial port:\n%s", regexp.MustCompile(`\x1b\[[\d;=?]*\w|\r`).ReplaceAll(g.serial.text.Bytes(), nil))
		}
	})
	return g
}

// withUEFI gives a machine OVMF, which under Secure Boot trusts Microsoft's keys.
func (l *lab) withUEFI(m vm.Machine, secure bool) vm.Machine {
	variant := ""
	if secure {
		variant = ".ms"
	}
	variables, err := os.ReadFile("/usr/share/OVMF/OVMF_VARS_4M" + variant + ".fd")
	m.UEFICode, m.UEFIVariables = "/usr/share/OVMF/OVMF_CODE_4M"+variant+".fd", filepath.Join(l.T.TempDir(), "variables")
	l.Must(errors.Join(err, os.WriteFile(m.UEFIVariables, variables, 0o600)))
	return m
}

func (g *guest) powerOn() {
	g.qemu = g.Command()
	g.qemu.Stdout, g.qemu.Stderr = g.serial, g.serial
	var err error
	g.serial.keys, err = g.qemu.StdinPipe()
	g.Must(errors.Join(err, g.Host.Start(g.qemu)))
}

func (g *guest) pullPlug() {
	if g.qemu != nil {
		_ = g.qemu.Process.Kill()
		_ = g.qemu.Wait()
	}
	g.qemu, g.client = nil, nil
}

func (g *guest) eventually(what string, done func() bool) {
	g.T.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			g.T.Fatalf("gave up waiting for %s", what)
		}
	}
}

// await returns the next match on the serial port, with its groups.
func (g *guest) await(pattern string) (match []string) {
	g.T.Helper()
	compiled := regexp.MustCompile(pattern)
	g.eventually(fmt.Sprintf("%q on the serial port", pattern), func() bool { match = g.serial.next(compiled); return match != nil })
	return match
}

// awaitMenu passes over all that the last boot printed.
func (g *guest) awaitMenu() { g.await(`Stock kernel with preempt=full`) }

// pick chooses the entry so far below the default in the next boot menu.
func (g *guest) pick(below int) {
	const down = "\x0e"
	g.awaitMenu()
	_, err := io.WriteString(g.serial.keys, strings.Repeat(down, below)+"\r")
	g.Must(err)
}

// logIn does as a user would: it trusts the fingerprint on the screen and no other, which it returns.
func (g *guest) logIn(recorder string) (fingerprint string) {
	g.T.Helper()
	fingerprint = g.await(`Host key +(\S+)\s+Recorder +` + recorder + `.*\s+Log in +ssh root@`)[1]
	var err error
	g.eventually("sshd", func() bool {
		g.client, err = g.dial(ssh.PublicKeys(g.key), fingerprint)
		return !errors.As(err, new(*net.OpError))
	})
	g.Must(err)
	g.T.Logf("logged in %s s after the kernel started", strings.Fields(g.run("cat /proc/uptime"))[0])
	return fingerprint
}

func (g *guest) dial(auth ssh.AuthMethod, fingerprint string) (client *ssh.Client, err error) {
	config := &ssh.ClientConfig{User: "root", Auth: []ssh.AuthMethod{auth}, Timeout: 5 * time.Second}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if got := ssh.FingerprintSHA256(key); got != fingerprint {
			return fmt.Errorf("the host key is %s, and the screen said %s", got, fingerprint)
		}
		return nil
	}
	err = g.Host.Do(func() error {
		client, err = ssh.Dial("tcp", g.address+":22", config)
		return err
	})
	return client, err
}

func (g *guest) try(script string, input io.Reader) (string, error) {
	client := g.client
	defer time.AfterFunc(patience, func() { _ = client.Close() }).Stop()
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	session.Stdin = input
	output, err := session.CombinedOutput("set -eo pipefail; " + script)
	if errors.Is(err, io.EOF) { // it succeeded without reading all its input
		err = nil
	}
	return strings.TrimSpace(string(output)), err
}

// run returns the output of a script that has to succeed.
func (g *guest) run(script string) string { g.T.Helper(); return g.feed(script, nil) }

func (g *guest) feed(script string, input io.Reader) string {
	g.T.Helper()
	output, err := g.try(script, input)
	if err != nil {
		g.T.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

// expect matches a script's whole output.
func (g *guest) expect(script, pattern string) {
	g.T.Helper()
	if got := g.run(script); !regexp.MustCompile(`^(?s:` + pattern + `)$`).MatchString(got) {
		g.T.Errorf("%s\ngot:\n%s\nwant:\n%s", script, got, pattern)
	}
}

func (g *guest) refuses(script, words string) {
	g.T.Helper()
	if got, err := g.try(script, nil); err == nil || !strings.Contains(got, words) {
		g.T.Errorf("%s: got %v, and wanted a refusal with %q:\n%s", script, err, words, got)
	}
}

// restart runs a script that asks for a reboot, and waits until that has begun.
func (g *guest) restart(script string) {
	g.T.Helper()
	g.run(script)
	g.client = nil
	g.awaitMenu()
}

// expectKernel asks the kernel itself, as well as `sqlbus boot`.
func (g *guest) expectKernel(running, next string) {
	g.T.Helper()
	g.expect("sqlbus boot --format csv 2>/dev/null | tail -1 | cut -d, -f1,2", running+","+next)
	if running == "rt" {
		g.expect("uname -v", `.* PREEMPT_RT .*`)
		return
	}
	g.expect("uname -v", `.* PREEMPT_DYNAMIC .*`)
	g.expect("dmesg | grep 'Dynamic Preempt'", map[string]string{"stock": ".*: voluntary", "full": ".*: full"}[running])
}
