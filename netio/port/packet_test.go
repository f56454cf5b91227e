package port

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
)

// The packets here are built by gopacket, so that our checksum is checked against another's.

func ipHeader(from, to netip.Addr) *layers.IPv4 {
	return &layers.IPv4{Version: 4, TTL: 1, Id: 7, Protocol: layers.IPProtocolUDP, SrcIP: from.AsSlice(), DstIP: to.AsSlice()}
}

func serialize(parts ...gopacket.SerializableLayer) []byte {
	buffer := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, parts...); err != nil {
		panic(err)
	}
	return buffer.Bytes()
}

func packetOf(ip *layers.IPv4, d Datagram) []byte {
	udp := &layers.UDP{SrcPort: 4000, DstPort: layers.UDPPort(d.Addr.Port())}
	_ = udp.SetNetworkLayerForChecksum(ip)
	return serialize(ip, udp, gopacket.Payload(d.Data))
}

// fragmentsOf cuts a datagram into three.
func fragmentsOf(from netip.Addr, d Datagram) (fragments [][]byte) {
	const size = 1000
	ip := ipHeader(from, d.Addr.Addr())
	for piece := range slices.Chunk(packetOf(ip, d)[ipHeaderSize:], size) {
		ip.Flags = 0
		if len(piece) == size {
			ip.Flags = layers.IPv4MoreFragments
		}
		fragments = append(fragments, serialize(ip, gopacket.Payload(piece)))
		ip.FragOffset += size / 8
	}
	return fragments
}

func inject(t *testing.T, from, to *nettest.Host, packets ...[]byte) {
	must(t, from.Do(func() error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_RAW)
		must(t, err)
		for _, packet := range packets {
			must(t, unix.Sendto(fd, packet, 0, &unix.SockaddrInet4{Addr: to.Addr.As4()}))
		}
		return unix.Close(fd)
	}))
}

func TestRawChecksWhatUDPWould(t *testing.T) {
	a, b := nettest.Hosts(t)
	raw := hostRaw(t, b)
	want := batchOf(at(b, raw), 100, 101)
	ip := ipHeader(a.Addr, b.Addr)
	corrupt, overlong, unchecked := packetOf(ip, want[0]), packetOf(ip, want[0]), packetOf(ip, want[0])
	corrupt[len(corrupt)-1] ^= 1
	overlong[ipHeaderSize+udpLength]++
	clear(unchecked[ipHeaderSize+udpChecksum:][:2])
	ip.Options = []layers.IPv4Option{{OptionType: 1}, {OptionType: 1}, {OptionType: 1}, {OptionType: 1}}
	inject(t, a, b, corrupt, overlong, unchecked, packetOf(ip, want[1]))
	if s := expect(t, raw, want)[1].Stamp; s.Source != StampEBPF {
		t.Errorf("a packet with IP options has the stamp %v", s)
	}
}

// Every datagram here has the same IP id, as happens when the counter wraps.
func TestFragmentsInAnyOrderTagOnlyOurs(t *testing.T) {
	a, b := nettest.Hosts(t)
	raw, other := hostRaw(t, b), hostUDP(t, b, UDPOptions{Stamps: true})
	for _, order := range [][3]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}, {0, 2, 1}, {2, 0, 1}, {1, 2, 0}} {
		for _, p := range []Port{raw, other} {
			want := batchOf(at(b, p), 2500)
			f := fragmentsOf(a.Addr, want[0])
			inject(t, a, b, f[order[0]], f[order[1]], f[order[2]])
			s := expect(t, p, want)[0].Stamp
			if (s.Source == StampEBPF) != (p == raw) || s.UnixNano&tagMark != 0 {
				t.Errorf("order %v to %T: stamp %v", order, p, s)
			}
		}
	}
}

func TestParsePacket(t *testing.T) {
	from, to := netip.MustParseAddrPort("192.0.2.1:4000"), netip.MustParseAddrPort("192.0.2.2:7411")
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 0x80, 0xff}), 0, 300).Draw(t, "data")
		data = append(data, bytes.Repeat([]byte{0xff}, rapid.IntRange(0, 200).Draw(t, "carries"))...)
		packet := packetOf(ipHeader(from.Addr(), to.Addr()), Datagram{Data: data, Addr: to})
		if d, ok := parsePacket(packet, to.Port(), false); !ok || d.Addr != from || !bytes.Equal(d.Data, data) {
			t.Fatalf("got %v, %v", d, ok)
		}
		for length := range packet {
			if _, ok := parsePacket(packet[:length], to.Port(), false); ok {
				t.Fatalf("accepted %d of %d bytes", length, len(packet))
			}
		}
		if _, ok := parsePacket(packet, to.Port()+1, false); ok {
			t.Fatal("accepted another port's packet")
		}
	})
}

func TestTagsSurviveTheClockWrapping(t *testing.T) {
	const wrap, offset = 1 << tagClockBits, int64(1_800_000_000 * time.Second)
	clock := tagClock{now: 3*wrap + 5, offset: offset}
	for _, made := range []int64{3*wrap - 1000, 3 * wrap, 3*wrap + 9} {
		stamp, segment := clock.read(control{software: tagMark | 0xffff<<tagClockBits | made%wrap})
		if stamp != (Stamp{made + offset, StampEBPF}) || segment != 0xffff {
			t.Errorf("a tag made at %d read as %v, segment %d", made, stamp, segment)
		}
	}
}
