//go:build boot

package boottest

import (
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/sqlbusrt/sqlbusrt/images/vm"
)

// The image as dd leaves it, under Secure Boot, with one cable to a laptop and one to a network with DHCP.
func TestUntouchedImage(t *testing.T) {
	l := newLab(t)
	g := l.newGuest(l.withUEFI(vm.Machine{
		CPUs: 1, Disks: []vm.Disk{{File: l.copyOfImage(), Controller: vm.SATA}},
		NICs: []vm.NIC{{Model: "virtio-net-pci", Backend: vm.Closed(0)}},
	}, signedKernels), "e1000e")
	g.powerOn()

	g.pick(1)

	screen := g.await(`Name +(sqlbus-[0-9a-f]{6}\.local)\s+Address +((?:[\d.]+/\d+ on .*\s+){2})Kernel +stock \(6\.12.*\s+` +
		`Host key +(SHA256:\S+)\s+Recorder +ready, on loopback only.*\s+Log in +Nobody can yet.*\s+ssh_keys in sqlbusrt.toml`)
	name, addresses, fingerprint := screen[1], screen[2], screen[3]
	if g.address = regexp.MustCompile(`169\.254\.\d+\.\d+`).FindString(addresses); g.address == "" || !strings.Contains(addresses, "10.0.2.15/24") {
		t.Fatalf("wanted one link-local address and one from DHCP:\n%s", addresses)
	}
	g.eventually(name+" by mDNS", func() bool { return g.resolve(name) == g.address })

	asked := false
	for _, auth := range []ssh.AuthMethod{ssh.PublicKeys(g.key), ssh.PasswordCallback(func() (string, error) { asked = true; return "", nil })} {
		if _, err := g.dial(auth, fingerprint); err == nil || !strings.Contains(err.Error(), "unable to authenticate") || asked {
			t.Errorf("logging in gave %v; a password was asked for: %v", err, asked)
		}
	}
}

// resolve asks the link for a name's IPv4 address, once.
func (l *lab) resolve(name string) string {
	question := dnsmessage.Question{Name: dnsmessage.MustNewName(name + "."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}
	message := dnsmessage.Message{Questions: []dnsmessage.Question{question}}
	query, err := message.Pack()
	l.Must(err)
	var conn *net.UDPConn
	l.Must(l.Host.Do(func() (err error) {
		conn, err = net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(labLinkLocal)})
		return err
	}))
	defer conn.Close()
	_, err = conn.WriteToUDP(query, &net.UDPAddr{IP: net.IPv4(224, 0, 0, 251), Port: 5353})
	l.Must(err)
	l.Must(conn.SetReadDeadline(time.Now().Add(2 * time.Second)))
	reply := make([]byte, 1500)
	if n, err := conn.Read(reply); err == nil && message.Unpack(reply[:n]) == nil {
		for _, answer := range message.Answers {
			if record, ok := answer.Body.(*dnsmessage.AResource); ok {
				return net.IP(record.A[:]).String()
			}
		}
	}
	return ""
}
