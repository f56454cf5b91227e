package ingest

import (
	"net/netip"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/port"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/seal"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/record"
	"github.com/sqlbusrt/sqlbusrt/services/ring"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The whole way is real: a writer's history, two UDP sockets, the receiver, the ring, and the mark's way back.
func TestNoAllocationFromWriterToRing(t *testing.T) {
	for _, size := range []int{64, 64 << 10} {
		any4 := port.UDPOptions{Addr: netip.MustParseAddrPort("127.0.0.1:0"), Stamps: true}
		theirs, ours, shared := must(port.ListenUDP(any4)), must(port.ListenUDP(any4)), must(ring.Create(1<<20))
		t.Cleanup(func() { _, _, _ = theirs.Close(), ours.Close(), shared.Close() })
		l := &loop{port: ours, journal: &peer{fd: notConnected}, receiver: newReceiver(ours, &bus.Network{}, shared, must(seal.Parse(seal.Generate())))}
		l.renew()

		sensor := rtps.NewEngine(bus.NewPrefix(), 1472, func(batch []port.Datagram) { _ = theirs.Send(batch) })
		writer := wire.GUID{Prefix: sensor.Prefix(), Entity: wire.WriterID(1, false)}
		reader := wire.GUID{Prefix: l.engine.Prefix(), Entity: wire.ReaderID(1, false)}
		w := sensor.NewWriter(writer.Entity, rtps.WriterConfig{Backlog: 1 << 20, UntilDurable: true})
		w.Match(rtps.Subscription{Reader: reader, Addr: ours.Addr(), Reliable: true, Recorder: true, Trusted: true})
		l.match(&link.Match{Writer: writer, Reader: reader.Entity, Stream: 1, IP: theirs.Addr().Addr().As4(), Port: theirs.Addr().Port(), Reliable: true, Native: true})

		payload, mark := make([]byte, size), link.Mark{Writer: writer}
		exchange := func() {
			sensor.Flush()
			_ = l.drainPort()
			pending := shared.Pending()
			for r := range record.All(pending) {
				mark.Durable = max(mark.Durable, r.Seq)
			}
			shared.Release(len(pending))
			l.mark(&mark)
			l.emit()
			batch, _ := theirs.Receive()
			for i := range batch {
				sensor.Handle(&batch[i])
			}
		}
		allocations := testing.AllocsPerRun(1, func() {
			for range 2000 {
				w.Add(1, rtps.Key{}, payload)
				w.Push()
				exchange()
			}
		})
		for i := 0; i < 10000 && w.Status().Durable < w.Last(); i++ {
			exchange()
		}
		if allocations != 0 || shared.Stamps()[port.StampSocket] != 4000 || w.Status().Durable != 4000 {
			t.Errorf("%d bytes: %v allocations in 2,000 samples; %v reached the ring; %+v", size, allocations, shared.Stamps(), w.Status())
		}
	}
}
