package wire

// MaxControlSize bounds the size of every submessage that carries no sample.
const MaxControlSize = 80

const (
	flagFinal      = 0x02
	flagLiveliness = 0x04
)

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

// Heartbeat says which samples a writer can still send.
type Heartbeat struct {
	Route
	First, Last Seq
	Count       int32
	Final       bool // no answer is needed unless something is missing
	Liveliness  bool // the writer has been asserted
}

// Append encodes the submessage.
func (h *Heartbeat) Append(b []byte) []byte {
	b = h.append(appendSubmessageHeader(b, KindHeartbeat, flagIf(h.Final, flagFinal)|flagIf(h.Liveliness, flagLiveliness), 28))
	return le.AppendUint32(appendSeq(appendSeq(b, h.First), h.Last), uint32(h.Count))
}

// Heartbeat decodes the current submessage.
func (m *Message) Heartbeat(h *Heartbeat) bool {
	if !m.has(28) {
		return false
	}
	b := m.body
	*h = Heartbeat{routeAt(b), m.seq(b[8:]), m.seq(b[16:]), int32(m.uint32(b[24:])), m.flags&flagFinal != 0, m.flags&flagLiveliness != 0}
	return validSeq(h.First, 0) && validSeq(h.Last, h.First-1) || m.fail()
}

// AckNack acknowledges every sample before Missing.Base and asks for the members of Missing.
type AckNack struct {
	Route
	Missing Set
	Count   int32
	Final   bool // no heartbeat is needed in return
}

// Append encodes the submessage.
func (a *AckNack) Append(b []byte) []byte {
	start := len(b)
	b = a.append(appendSubmessageHeader(b, KindAckNack, flagIf(a.Final, flagFinal), 0))
	b = a.Missing.appendBitmap(appendSeq(b, a.Missing.Base))
	return closeLength(le.AppendUint32(b, uint32(a.Count)), start)
}

// AckNack decodes the current submessage. A base of 0, which some peers send before any heartbeat, is allowed.
func (m *Message) AckNack(a *AckNack) bool {
	if !m.has(16) {
		return false
	}
	*a = AckNack{Route: routeAt(m.body), Missing: Set{Base: m.seq(m.body[8:])}, Final: m.flags&flagFinal != 0}
	return validSeq(a.Missing.Base, 0) && m.bitmapAndCount(&a.Missing, m.body[16:], &a.Count) || m.fail()
}

func (m *Message) bitmapAndCount(set *Set, b []byte, count *int32) bool {
	b, err := set.readBitmap(m.order, b)
	if err != nil || len(b) < 4 {
		return false
	}
	*count = int32(m.uint32(b))
	return true
}

// NackFrag asks for fragments of one sample.
type NackFrag struct {
	Route
	Seq     Seq
	Missing Set
	Count   int32
}

// Append encodes the submessage.
func (n *NackFrag) Append(b []byte) []byte {
	start := len(b)
	b = appendSeq(n.append(appendSubmessageHeader(b, KindNackFrag, 0, 0)), n.Seq)
	b = n.Missing.appendBitmap(le.AppendUint32(b, uint32(n.Missing.Base)))
	return closeLength(le.AppendUint32(b, uint32(n.Count)), start)
}

// NackFrag decodes the current submessage.
func (m *Message) NackFrag(n *NackFrag) bool {
	if !m.has(20) {
		return false
	}
	b := m.body
	*n = NackFrag{Route: routeAt(b), Seq: m.seq(b[8:]), Missing: Set{Base: int64(m.uint32(b[16:]))}}
	return validSeq(n.Seq, 1) && n.Missing.Base >= 1 && m.bitmapAndCount(&n.Missing, b[20:], &n.Count) || m.fail()
}

// Gap says that the samples from First up to Also.Base, and the members of Also, will never be sent.
type Gap struct {
	Route
	First Seq
	Also  Set
}

// Append encodes the submessage.
func (g *Gap) Append(b []byte) []byte {
	start := len(b)
	b = appendSeq(g.append(appendSubmessageHeader(b, KindGap, 0, 0)), g.First)
	return closeLength(g.Also.appendBitmap(appendSeq(b, g.Also.Base)), start)
}

// Gap decodes the current submessage.
func (m *Message) Gap(g *Gap) bool {
	if !m.has(24) {
		return false
	}
	b := m.body
	*g = Gap{Route: routeAt(b), First: m.seq(b[8:]), Also: Set{Base: m.seq(b[16:])}}
	_, err := g.Also.readBitmap(m.order, b[24:])
	return err == nil && validSeq(g.First, 1) && validSeq(g.Also.Base, 1) || m.fail()
}
