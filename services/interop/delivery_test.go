package interop

import (
	"maps"
	"net"
	"slices"
	"testing"

	"github.com/vishvananda/netlink"
)

var keyedTypes = map[string]string{"number_key": "type=Numbered", "string_key": "type=Named"}

// The writer starts as soon as it has matched, whatever the reader knows by then.
func TestReliable(t *testing.T) {
	types := map[string]string{"no_key": "type=Keyless"}
	maps.Copy(types, keyedTypes)
	eachCase(t, types, func(d direction, options string) {
		writer, reader := d.writer(options), d.reader(options)
		writer.await("matched 1")
		samples := slices.Concat(series(1, 1, 100), series(2, 1, 100))
		writer.write(samples...)
		reader.expect(samples...)
	})
}

func TestFieldsOfEveryKind(t *testing.T) { eachDirection(t, exchangeFields("type=Varied")) }

// Fast DDS 2.9 has no optional members.
func TestOptionalFields(t *testing.T) { bothWays(t, []*stack{cyclone}, exchangeFields("type=Sparse")) }

func exchangeFields(options string) func(direction) {
	return func(d direction) {
		writer, reader := d.connect(options, options)
		// The sizes put the fields after the data at every alignment.
		var samples []sample
		for size := range 8 {
			samples = append(samples, sample{1, size, size})
		}
		writer.write(samples...)
		reader.expect(samples...)
	}
}

// misdirect gives the writer's host a wrong hardware address for the reader's, which then drops its unicast frames.
func (d direction) misdirect() (restore func()) {
	var wrong *netlink.Neigh
	d.writing.Must(d.writing.Host.Do(func() error {
		link, err := netlink.LinkByName(d.writing.Host.Interface)
		if err != nil {
			return err
		}
		wrong = &netlink.Neigh{
			LinkIndex: link.Attrs().Index, State: netlink.NUD_PERMANENT,
			IP: d.reading.Host.Addr.AsSlice(), HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 1},
		}
		return netlink.NeighSet(wrong)
	}))
	return func() { d.writing.Must(d.writing.Host.Do(func() error { return netlink.NeighDel(wrong) })) }
}

func TestLostSamplesAreRepaired(t *testing.T) {
	eachDirection(t, func(d direction) {
		writer, reader := d.connect("", "")
		first, lost := sample{1, 1, 0}, append(series(1, 2, 20), sample{1, 21, 20000})
		writer.write(first)
		reader.expect(first)
		restore := d.misdirect()
		writer.write(lost...)
		reader.expect(first)
		restore()
		reader.expect(append([]sample{first}, lost...)...)
	})
}

func TestBestEffort(t *testing.T) {
	eachCase(t, map[string]string{"both": "best-effort", "reader_only": ""}, func(d direction, offered string) {
		writer, reader := d.writer(offered), d.reader("best-effort")
		writer.reach(reader, sample{id: probe})
		// So few fit any socket buffer, and a veth link loses nothing.
		writer.write(series(1, 1, 20)...)
		reader.expect(series(1, 1, 20)...)
	})
}

func TestLargeSamples(t *testing.T) {
	eachDirection(t, func(d direction) {
		writer, reader := d.connect("", "")
		samples := []sample{{1, 1, 1501}, {1, 2, 70001}, {1, 3, 1 << 20}, {1, 4, 1}}
		writer.write(samples...)
		reader.expect(samples...)
	})
}

func TestTransientLocalGivesTheNewestOfEachKey(t *testing.T) {
	eachCase(t, keyedTypes, func(d direction, options string) {
		writer := d.writer(options + " transient-local depth=1")
		writer.write(slices.Concat(series(1, 1, 3), series(2, 1, 2), series(3, 1, 1))...)
		d.reader(options+" transient-local").expect(sample{1, 3, 0}, sample{2, 2, 0}, sample{3, 1, 0})
	})
}

func TestVolatileReaderGetsNoHistory(t *testing.T) {
	eachDirection(t, func(d direction) {
		writer := d.writer("transient-local depth=1")
		writer.write(sample{id: 1})
		reader := d.reader("")
		writer.reach(reader, sample{id: probe})
		reader.expect()
	})
}

func TestWritersHistoryDepth(t *testing.T) {
	eachDirection(t, func(d direction) {
		writer := d.writer("transient-local depth=3")
		writer.write(slices.Concat(series(1, 1, 5), series(2, 1, 4))...)
		d.reader("transient-local").expect(slices.Concat(series(1, 3, 5), series(2, 2, 4))...)
	})
}

// A reader can keep a depth for each key only if it tells the writer's keys apart.
func TestReadersHistoryDepth(t *testing.T) {
	eachCase(t, keyedTypes, func(d direction, options string) {
		writer, reader := d.connect(options, options+" depth=2 hold")
		writer.write(slices.Concat(series(1, 1, 5), series(2, 1, 4))...)
		writer.do("flush")
		reader.repeat("take", "the last sample", func() bool { return reader.said(sample{2, 4, 0}.line()) })
		reader.expect(slices.Concat(series(1, 4, 5), series(2, 3, 4))...)
	})
}

func TestPartitions(t *testing.T) {
	type partitions struct{ writer, reader, outsider string }
	eachCase(t, map[string]partitions{
		"named":           {"partition=a partition=b", "partition=b partition=c", ""},
		"reader_wildcard": {"partition=cell/7", "partition=c?ll*", "partition=hall/7"},
		"writer_wildcard": {"partition=c?ll*", "partition=cell/7", "partition=hall*"},
	}, func(d direction, c partitions) {
		outsider := d.writer(c.outsider)
		outsider.await("ready")
		writer, reader := d.connect(c.writer, c.reader)
		outsider.write(sample{id: 2})
		writer.write(sample{id: 1})
		reader.expect(sample{id: 1})
		outsider.never("matched 1")
		reader.never("matched 2")
	})
}
