package wire

// Sizes of the submessages without their payload.
const (
	DataOverhead     = 24
	DataFragOverhead = 36
)

const (
	flagInlineQoS = 0x02
	flagData      = 0x04
	flagKey       = 0x08
	flagFragKey   = 0x04

	// Fast DDS copies a serialised key of up to 16 bytes over the key hash, so ours are padded to be longer.
	minKeySize = 20
)

// End is how an instance ended.
type End uint8

// The ends, which can come together.
const (
	Disposed End = 1 << iota
	Unregistered
)

// Data is a DATA submessage, or a DATA_FRAG when SampleSize is not zero.
type Data struct {
	Route
	Seq     Seq
	Payload []byte // with its encapsulation header
	Gone    bool   // it is no sample: Payload is at most an instance's key, or is there only to name it
	End     End
	Whole   bool   // Payload has all fields, not just the key
	KeyHash []byte // 16 bytes, when the writer sent them

	SampleSize    uint32
	FragmentSize  uint32
	FirstFragment uint32 // counted from 1
}

// AppendData writes a sample whose payload is a multiple of four bytes long.
func AppendData(b []byte, r Route, seq Seq, payload []byte) []byte {
	b = appendSubmessageHeader(b, KindData, flagData, DataOverhead-4+len(payload))
	return append(appendDataFields(b, DataOverhead, r, seq), payload...)
}

// AppendEnd writes the end of an instance. It names it by its key hash, and by its serialised key unless that is empty.
func AppendEnd(b []byte, r Route, seq Seq, end End, hash [16]byte, key []byte) []byte {
	start := len(b)
	b = appendDataFields(appendSubmessageHeader(b, KindData, flagInlineQoS|flagIf(len(key) > 0, flagKey), 0), DataOverhead, r, seq)
	b = appendParameter(b, pidKeyHash, hash[:])
	b = appendParameter(b, pidStatusInfo, []byte{0, 0, 0, byte(end)})
	b = append(appendParameter(b, pidSentinel, nil), key...)
	return closeLength(append(b, make([]byte, EndSize(key)-(len(b)-start))...), start)
}

// EndSize is the size of what AppendEnd writes.
func EndSize(key []byte) int {
	if len(key) == 0 {
		return DataOverhead + 32
	}
	return DataOverhead + 32 + max(len(key), minKeySize)
}

// AppendDataFrag writes one fragment, counted from 1, of a payload cut into pieces of size bytes.
func AppendDataFrag(b []byte, r Route, seq Seq, payload []byte, fragment, size int) []byte {
	piece := payload[(fragment-1)*size : min(fragment*size, len(payload))]
	b = appendSubmessageHeader(b, KindDataFrag, 0, DataFragOverhead-4+len(piece))
	b = le.AppendUint32(appendDataFields(b, DataFragOverhead, r, seq), uint32(fragment))
	b = le.AppendUint16(le.AppendUint16(b, 1), uint16(size))
	return append(le.AppendUint32(b, uint32(len(payload))), piece...)
}

func appendDataFields(b []byte, overhead int, r Route, seq Seq) []byte {
	octetsToInlineQoS := uint32(overhead - 8)
	return appendSeq(r.append(le.AppendUint32(b, octetsToInlineQoS<<16)), seq)
}

// Data decodes the current submessage, of KindData or KindDataFrag.
func (m *Message) Data(d *Data) bool {
	fixed, isKey := DataOverhead-4, m.flags&flagData == 0
	if m.Kind == KindDataFrag {
		fixed, isKey = DataFragOverhead-4, m.flags&flagFragKey != 0
	}
	if !m.has(fixed) {
		return false
	}
	b := m.body
	start := 4 + int(m.uint16(b[2:]))
	if start < fixed || start > len(b) {
		return m.fail()
	}
	d.Route, d.Seq, d.Payload = routeAt(b[4:]), m.seq(b[12:]), b[start:]
	d.Gone, d.End, d.Whole, d.KeyHash, d.SampleSize = isKey, 0, !isKey, nil, 0
	if !validSeq(d.Seq, 1) || m.flags&flagInlineQoS != 0 && !m.inlineQoS(d) {
		return m.fail()
	}
	if m.Kind == KindDataFrag {
		return m.fragments(d)
	}
	if m.flags&(flagData|flagKey) == 0 {
		d.Payload = nil
	}
	return true
}

func (m *Message) inlineQoS(d *Data) bool {
	list := parameters{order: m.order, rest: d.Payload}
	for list.next() {
		switch {
		case list.id == pidKeyHash && len(list.value) >= 16:
			d.KeyHash = list.value[:16]
		case list.id == pidStatusInfo && len(list.value) >= 4:
			d.End = End(list.value[3]) & (Disposed | Unregistered)
			d.Gone = d.Gone || d.End != 0
		}
	}
	d.Payload = list.rest
	return list.err == nil
}

// fragments reads the numbering, and trims the payload to exactly the fragments that it names.
func (m *Message) fragments(d *Data) bool {
	b := m.body[DataOverhead-4:]
	count := int64(m.uint16(b[4:]))
	d.FirstFragment, d.FragmentSize, d.SampleSize = m.uint32(b), uint32(m.uint16(b[6:])), m.uint32(b[8:])
	offset := (int64(d.FirstFragment) - 1) * int64(d.FragmentSize)
	length := min(count*int64(d.FragmentSize), int64(d.SampleSize)-offset)
	if offset < 0 || length <= 0 || length > int64(len(d.Payload)) {
		return m.fail()
	}
	d.Payload = d.Payload[:length]
	return true
}
