package wire

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

func capturedDatagrams(t *testing.T, name string) (datagrams [][]byte) {
	content, err := os.ReadFile(filepath.Join("../../../shared/data/pcap", name))
	if err != nil {
		t.Skipf("the public captures are not beside the repository: %v", err)
	}
	var source interface {
		gopacket.PacketDataSource
		LinkType() layers.LinkType
	}
	if filepath.Ext(name) == ".pcapng" {
		source, err = pcapgo.NewNgReader(bytes.NewReader(content), pcapgo.DefaultNgReaderOptions)
	} else {
		source, err = pcapgo.NewReader(bytes.NewReader(content))
	}
	if err != nil {
		t.Fatal(err)
	}
	for packet := range gopacket.NewPacketSource(source, source.LinkType()).Packets() {
		if udp, ok := packet.TransportLayer().(*layers.UDP); ok && bytes.HasPrefix(udp.Payload, []byte(magic)) {
			datagrams = append(datagrams, udp.Payload)
		}
	}
	return datagrams
}

func TestCapturesOfOtherVendorsDecode(t *testing.T) {
	for _, c := range []struct {
		name   string
		frames int
		topic  string
	}{
		{"foxglove_talker_listener.pcapng", 87, "rt/chatter"},
		{"ndpi_rtps.pcap", 29, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			datagrams := capturedDatagrams(t, c.name)
			if len(datagrams) != c.frames {
				t.Errorf("%d RTPS frames, want %d", len(datagrams), c.frames)
			}
			participants, topics := 0, []string{""}
			for i, datagram := range datagrams {
				if bytes.HasSuffix(datagram, []byte("NDDSPING")) { // Connext's test of an address, which has no header
					continue
				}
				submessages, err := decodeAll(datagram)
				for _, submessage := range submessages {
					switch d, _ := submessage.(Data); {
					case err != nil || d.Gone:
					case d.Writer == ParticipantWriter:
						_, err = ParseParticipant(d.Payload)
						participants++
					case d.Writer == PublicationsWriter || d.Writer == SubscriptionsWriter:
						var e *Endpoint
						if e, err = ParseEndpoint(d.Payload, d.Writer == PublicationsWriter); err == nil {
							topics = append(topics, e.Topic)
						}
					}
				}
				if err != nil {
					t.Errorf("frame %d (%d bytes): %v", i+1, len(datagram), err)
				}
			}
			if participants == 0 || !slices.Contains(topics, c.topic) {
				t.Errorf("found %d participants and the topics %q", participants, topics)
			}
		})
	}
}
