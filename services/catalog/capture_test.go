package catalog

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestCapturedROSTalkerNeedsNoFiles(t *testing.T) {
	s := newSite(t, nil)
	file, err := os.Open(rigtest.PublicFile(t, "pcap/foxglove_talker_listener.pcapng"))
	s.must(err)
	defer file.Close()
	capture, err := pcapgo.NewNgReader(file, pcapgo.DefaultNgReaderOptions)
	s.must(err)
	c, writers := s.open(), map[wire.GUID]*wire.Endpoint{}
	var said []string
	for packet := range gopacket.NewPacketSource(capture, capture.LinkType()).Packets() {
		if packet.ApplicationLayer() == nil {
			continue
		}
		var m wire.Message
		for m.Reset(packet.ApplicationLayer().Payload()); m.Next(); {
			var d wire.Data
			if m.Kind != wire.KindData || !m.Data(&d) || d.Gone {
				continue
			}
			if d.Writer == wire.PublicationsWriter {
				e, err := wire.ParseEndpoint(d.Payload, true)
				s.must(err)
				writers[e.GUID] = e
			} else if e := writers[wire.GUID{Prefix: m.Source, Entity: d.Writer}]; e != nil && e.Topic != "ros_discovery_info" {
				layout, err := c.Layout(e.TypeName, "")
				s.must(err)
				values, err := layout.NewDecoder().Decode(d.Payload)
				s.must(err)
				text := []byte(e.Topic)
				for i, leaf := range layout.Leaves {
					text = cdr.AppendText(append(text, ' '), leaf.Type, values[i])
				}
				said = append(said, string(text))
			}
		}
	}
	// The events are as the Python library rosbags 0.11 reads them. The first was sent twice.
	event := func(nanoseconds int, name string, kind, number int, text string) string {
		return fmt.Sprintf(`rt/parameter_events 1625943735 %d /talker [{"name":%q,"value":{"type":%d,"bool_value":false,`+
			`"integer_value":%d,"double_value":0,"string_value":%q,"byte_array_value":[],"bool_array_value":[],`+
			`"integer_array_value":[],"double_array_value":[],"string_array_value":[]}}] [] []`, nanoseconds, name, kind, number, text)
	}
	const qos = "qos_overrides./parameter_events.publisher."
	want := []string{
		event(504072590, "use_sim_time", 1, 0, ""), event(504072590, "use_sim_time", 1, 0, ""),
		event(505075204, qos+"durability", 4, 0, "volatile"), event(505119329, qos+"history", 4, 0, "keep_last"),
		event(505153995, qos+"depth", 2, 1000, ""), event(505190453, qos+"reliability", 4, 0, "reliable"),
	}
	for _, n := range "123456" {
		want = append(want, "rt/chatter Hello World: "+string(n))
	}
	if !slices.Equal(said, want) {
		t.Errorf("got %q", said)
	}
}
