package wire

import (
	"bytes"
	"encoding/hex"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var (
	testPrefix = Prefix{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	testRoute  = Route{Reader: ReaderID(1, true), Writer: WriterID(2, true)}
)

func setOf(base int64, members ...int64) Set {
	s := Set{Base: base}
	for _, n := range members {
		s.Add(n)
	}
	return s
}

// decodeAll returns the submessages of a datagram, and the error that ended it.
func decodeAll(datagram []byte) (decoded []any, err error) {
	var m Message
	keep := func(ok bool, value any) {
		if ok {
			decoded = append(decoded, reflect.ValueOf(value).Elem().Interface())
		}
	}
	for m.Reset(datagram); m.Next(); {
		switch m.Kind {
		case KindData, KindDataFrag:
			v := new(Data)
			keep(m.Data(v), v)
		case KindHeartbeat:
			v := new(Heartbeat)
			keep(m.Heartbeat(v), v)
		case KindAckNack:
			v := new(AckNack)
			keep(m.AckNack(v), v)
		case KindNackFrag:
			v := new(NackFrag)
			keep(m.NackFrag(v), v)
		case KindGap:
			v := new(Gap)
			keep(m.Gap(v), v)
		default:
			v := new(Mark)
			keep(m.Mark(v), v)
		}
	}
	return decoded, m.Err
}

func everySubmessage() (datagram []byte, want []any) {
	payload, key := []byte("\x00\x01\x00\x00abcdefgh"), [16]byte{15: 9}
	heartbeat := Heartbeat{testRoute, 3, 1 << 33, 7, true, true}
	ack := AckNack{testRoute, setOf(5, 5, 37, 260), 8, false}
	nack := NackFrag{testRoute, 9, setOf(2, 2, 4), 1}
	gap := Gap{testRoute, 4, setOf(10, 12)}
	mark := Mark{testRoute, Progress{9, 2, 8, true, true}, key}
	b := AppendTimestamp(AppendDestination(AppendHeader(nil, testPrefix), testPrefix), 1)
	b = AppendEnd(AppendDataFrag(AppendData(b, testRoute, 1, payload), testRoute, 2, payload, 2, 8), testRoute, 3, Disposed|Unregistered, key, nil)
	b = AppendEnd(b, testRoute, 4, Disposed, key, payload)
	b = mark.Append(gap.Append(nack.Append(ack.Append(heartbeat.Append(b)))))
	return b, []any{
		Data{Route: testRoute, Seq: 1, Whole: true, Payload: payload},
		Data{Route: testRoute, Seq: 2, Whole: true, Payload: []byte("efgh"), SampleSize: 12, FragmentSize: 8, FirstFragment: 2},
		Data{Route: testRoute, Seq: 3, Gone: true, End: Disposed | Unregistered, KeyHash: key[:]},
		Data{Route: testRoute, Seq: 4, Gone: true, End: Disposed, KeyHash: key[:], Payload: slices.Concat(payload, make([]byte, 8))},
		heartbeat, ack, nack, gap, mark,
	}
}

func TestSubmessagesRoundTrip(t *testing.T) {
	datagram, want := everySubmessage()
	if got, err := decodeAll(datagram); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestTruncationYieldsOnlyWholeSubmessages(t *testing.T) {
	datagram, want := everySubmessage()
	for n := range datagram {
		got, _ := decodeAll(datagram[:n])
		if len(got) == len(want) || len(got) > 0 && !reflect.DeepEqual(got, want[:len(got)]) {
			t.Fatalf("the first %d bytes gave %+v", n, got)
		}
	}
}

func TestDamagedDatagramsStayInBounds(t *testing.T) {
	datagram, _ := everySubmessage()
	rapid.Check(t, func(t *rapid.T) {
		damaged := slices.Clone(datagram)
		for range rapid.IntRange(1, 8).Draw(t, "changes") {
			damaged[rapid.IntRange(0, len(damaged)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		}
		decoded, _ := decodeAll(damaged)
		for _, submessage := range decoded {
			if d, ok := submessage.(Data); ok && d.SampleSize > 0 &&
				uint64(d.FirstFragment-1)*uint64(d.FragmentSize)+uint64(len(d.Payload)) > uint64(d.SampleSize) {
				t.Fatalf("a fragment reaches past its sample: %+v", d)
			}
		}
	})
}

func TestWhatOtherStacksSend(t *testing.T) {
	datagram, err := hex.DecodeString(strings.Join([]string{
		"52545053" + "0203" + "010f" + testPrefix.String(),
		"80010400" + "deadbeef",                                                                 // a vendor's submessage
		"06000018" + "00000107" + "00000202" + "0000000000000000" + "00000000" + "00000001",     // big-endian, base 0
		"15040000" + "00000010" + "00000107" + "00000202" + "0000000100000002" + "00000000cafe", // length 0: to the end
	}, ""))
	if err != nil {
		t.Fatal(err)
	}
	want := []any{AckNack{Route: testRoute, Count: 1}, Data{Route: testRoute, Seq: 1<<32 + 2, Whole: true, Payload: []byte{0, 0, 0, 0, 0xca, 0xfe}}}
	if got, err := decodeAll(datagram); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestTimeRoundTripsToTheNanosecond(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ns := rapid.Int64Range(0, MaxSeconds*1e9).Draw(t, "ns")
		if got := (order{}).time(appendTime(nil, ns)); got != ns {
			t.Fatalf("%d came back as %d", ns, got)
		}
	})
}

func TestAnnouncementsRoundTrip(t *testing.T) {
	addrs := []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:7410")}
	participant := &Participant{testPrefix, 7, 0x3f, 1500 * time.Millisecond, addrs, addrs, []byte("abc")}
	if got, err := ParseParticipant(participant.Marshal()); err != nil || !reflect.DeepEqual(got, participant) {
		t.Errorf("got %+v, %v", got, err)
	}
	endpoint := &Endpoint{
		GUID: GUID{testPrefix, testRoute.Writer}, Topic: "rt/imu", TypeName: "a::B",
		Policies: Policies{
			Durability: Transient, Exclusive: true, Strength: -3, Deadline: time.Second, Liveliness: ManualByTopic, Lease: 7,
			Lifespan: time.Hour, Spacing: time.Millisecond,
		},
		Partitions: []string{"x", "", "long*"}, Representations: []uint16{XCDR2}, Unicast: addrs, UserData: []byte{1},
		Traits: Native | Lossless, Site: Site{1}, IDL: strings.Repeat("x", 2*idlPiece+1),
	}
	payload := endpoint.Marshal()
	if got, err := ParseEndpoint(payload, true); err != nil || !reflect.DeepEqual(got, endpoint) {
		t.Errorf("the endpoint came back changed, with error %v", err)
	}
	for n := range bytes.Index(payload, []byte("xxxx")) {
		if _, err := ParseEndpoint(payload[:n], true); err == nil {
			t.Fatalf("the first %d bytes were accepted", n)
		}
	}
}
