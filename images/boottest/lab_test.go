//go:build boot

// Package boottest boots the real image in QEMU. `make boot-test` runs it.
package boottest

import (
	"crypto/ed25519"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/crypto/ssh"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

const (
	tap          = "tap0"
	labAddress   = "192.168.7.1"
	guestAddress = "192.168.7.10"
	labLinkLocal = "169.254.0.1"
	gibibyte     = 1 << 30
)

const image = "../../dist/sqlbusrt.img"

// Only Debian's kernels can pass Secure Boot.
var signedKernels = os.Getenv("KERNELS") == ""

func TestMain(m *testing.M) { rigtest.Main(m) }

// lab is a user's laptop, in a network namespace whose only cable leads to the guest.
type lab struct {
	*rigtest.Rig
	key ssh.Signer
}

func newLab(t *testing.T) *lab {
	t.Parallel()
	rigtest.NeedProgram(t, "qemu-system-x86_64")
	rig, _ := rigtest.Pair(t)
	nettest.Need(t, "a TAP device", rig.Host.Do(func() error {
		link := &netlink.Tuntap{LinkAttrs: netlink.LinkAttrs{Name: tap}, Mode: netlink.TUNTAP_MODE_TAP, Flags: netlink.TUNTAP_DEFAULTS}
		err := netlink.LinkAdd(link)
		for _, text := range []string{labAddress + "/24", labLinkLocal + "/16"} {
			address, _ := netlink.ParseAddr(text)
			err = errors.Join(err, netlink.AddrAdd(link, address))
		}
		return errors.Join(err, netlink.LinkSetUp(link))
	}))
	_, private, _ := ed25519.GenerateKey(nil)
	key, err := ssh.NewSignerFromKey(private)
	rig.Must(err)
	return &lab{Rig: rig.With("SQLBUS_INTERFACE=" + tap), key: key}
}

func (l *lab) publicKey() string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(l.key.PublicKey())))
}

// settings returns the shipped file as a user would edit it: with the lab's key, a fixed address and an open
// bus, and then with each pair of further replacements.
func (l *lab) settings(replacements ...string) string {
	shipped, err := os.ReadFile("../sqlbusrt.toml")
	l.Must(err)
	text := string(shipped)
	replacements = append([]string{
		"# 'ssh-ed25519 AAAA... you@laptop',", "'" + l.publicKey() + ` LAB\user@laptop',`,
		`interface = ""`, `interface = "auto"`,
		"# [[network]]", "[[network]]", "# interface =", "interface =", "# address =", "address =",
	}, replacements...)
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(text, replacements[i]) {
			l.T.Fatalf("the shipped settings lack %q", replacements[i])
		}
		text = strings.Replace(text, replacements[i], replacements[i+1], 1)
	}
	return text
}

func (l *lab) blankDisk(size int64) string {
	file := filepath.Join(l.T.TempDir(), "disk")
	l.Must(errors.Join(os.WriteFile(file, nil, 0o600), os.Truncate(file, size)))
	return file
}

// copyOfImage is a disk after a plain dd.
func (l *lab) copyOfImage() string {
	file := l.blankDisk(8 * gibibyte)
	l.runLong("dd", "if="+image, "of="+file, "bs=1M", "conv=sparse,notrunc")
	return file
}

// writeSettings stands for an editor on a laptop, which checks nothing.
func (l *lab) writeSettings(disk, text string) {
	l.Must(diskimage.WriteConfig(l.open(disk), []byte(text)))
}

func (l *lab) open(path string) *os.File {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	l.Must(err)
	l.T.Cleanup(func() { _ = file.Close() })
	return file
}

// runLong runs a program that may outlast the rig's patience beside busy guests.
func (l *lab) runLong(name string, args ...string) {
	if output, err := exec.CommandContext(l.T.Context(), name, args...).CombinedOutput(); err != nil {
		l.T.Fatalf("%s: %v\n%s", name, err, output)
	}
}
