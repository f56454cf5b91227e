package port

import (
	"encoding/binary"
	"slices"

	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// Offsets in the kernel's struct __sk_buff.
const (
	skbPacketType = 4
	skbProtocol   = 16
	skbInterface  = 40
	skbStamp      = 152
	skbSegment    = 176
)

const (
	tcxNext       = -1
	loopbackIndex = 1 // in every network namespace

	// The stamping program's stack.
	stackIP    = -24
	stackPort  = -32
	stackKey   = -48 // source, destination and IP id: what the fragments of one datagram share
	stackValue = -56

	fragmentKeySize = 12
)

// stampProgram runs at TCX ingress. It passes every frame on unchanged, and puts a tag in the stamp of those
// that are for the port.
//
// A reassembled datagram has the stamp of whichever fragment completed it, but only the first names a port. So
// a first fragment enters its datagram in the fragments map if it is ours, and otherwise removes any entry left
// from an earlier use of that IP id. Whatever the order, the completing fragment is then judged rightly.
func stampProgram(port uint16, fragments int) asm.Instructions {
	const skb, flags = asm.R6, asm.R7
	return slices.Concat(
		asm.Instructions{
			asm.Mov.Reg(skb, asm.R1),
			asm.LoadMem(asm.R0, skb, skbProtocol, asm.Word),
			asm.JNE.Imm(asm.R0, onWire(unix.ETH_P_IP), "next"),
			asm.LoadMem(asm.R0, skb, skbPacketType, asm.Word),
			asm.JEq.Imm(asm.R0, unix.PACKET_OTHERHOST, "next"),
			// Without CAP_PERFMON, the verifier wants the stack cleared even where a helper fills it.
			asm.Mov.Imm(asm.R2, 0),
			asm.StoreMem(asm.RFP, stackIP, asm.R2, asm.DWord),
			asm.StoreMem(asm.RFP, stackIP+8, asm.R2, asm.DWord),
			asm.StoreMem(asm.RFP, stackIP+16, asm.R2, asm.DWord),
			asm.StoreMem(asm.RFP, stackPort, asm.R2, asm.DWord),
		},
		loadFromIP(skb, stackIP, ipHeaderSize),
		asm.Instructions{
			asm.LoadMem(asm.R0, asm.RFP, stackIP+ipProtocol, asm.Byte),
			asm.JNE.Imm(asm.R0, unix.IPPROTO_UDP, "next"),

			asm.LoadMem(asm.R0, asm.RFP, stackIP+ipSource, asm.Word),
			asm.StoreMem(asm.RFP, stackKey, asm.R0, asm.Word),
			asm.LoadMem(asm.R0, asm.RFP, stackIP+ipDestination, asm.Word),
			asm.StoreMem(asm.RFP, stackKey+4, asm.R0, asm.Word),
			asm.LoadMem(asm.R0, asm.RFP, stackIP+ipID, asm.Half),
			asm.StoreMem(asm.RFP, stackKey+8, asm.R0, asm.Word),

			asm.LoadMem(flags, asm.RFP, stackIP+ipFragment, asm.Half),
			asm.JSet.Imm(flags, onWire(ipOffsetMask), "later fragment"),
			asm.And.Imm(flags, onWire(ipMoreFragments)),

			asm.LoadMem(asm.R2, asm.RFP, stackIP, asm.Byte),
			asm.And.Imm(asm.R2, 0x0f),
			asm.LSh.Imm(asm.R2, 2),
			asm.Add.Imm(asm.R2, udpDestination),
		},
		loadFromIP(skb, stackPort, 2),
		asm.Instructions{
			asm.LoadMem(asm.R0, asm.RFP, stackPort, asm.Half),
			asm.JNE.Imm(asm.R0, onWire(port), "not ours"),
			asm.JEq.Imm(flags, 0, "tag"),
			asm.StoreImm(asm.RFP, stackValue, 0, asm.Word),
			asm.Mov.Reg(asm.R3, asm.RFP),
			asm.Add.Imm(asm.R3, stackValue),
			asm.Mov.Imm(asm.R4, unix.BPF_ANY),
		},
		callOnKey(asm.FnMapUpdateElem, fragments),
		asm.Instructions{
			asm.Ja.Label("tag"),

			asm.JEq.Imm(flags, 0, "next").WithSymbol("not ours"),
		},
		callOnKey(asm.FnMapDeleteElem, fragments),
		asm.Instructions{asm.Ja.Label("next")},

		labelled("later fragment", callOnKey(asm.FnMapLookupElem, fragments)),
		asm.Instructions{
			asm.JEq.Imm(asm.R0, 0, "next"),

			asm.FnKtimeGetNs.Call().WithSymbol("tag"),
			asm.LSh.Imm(asm.R0, 64-tagClockBits),
			asm.RSh.Imm(asm.R0, 64-tagClockBits),
			asm.LoadMem(asm.R1, skb, skbSegment, asm.Word),
			asm.Or.Imm(asm.R1, tagMark>>tagClockBits),
			asm.LSh.Imm(asm.R1, tagClockBits),
			asm.Or.Reg(asm.R0, asm.R1),
			asm.StoreMem(skb, skbStamp, asm.R0, asm.DWord),

			asm.Mov.Imm(asm.R0, tcxNext).WithSymbol("next"),
			asm.Return(),
		},
	)
}

// filterProgram admits the port's packets to the raw socket. A coalesced packet that came by some other
// interface has no tag to say where to cut it, so it is refused.
func filterProgram(port uint16, index int) asm.Instructions {
	const skb = asm.R6 // where the packet loads expect it
	return asm.Instructions{
		asm.Mov.Reg(skb, asm.R1),
		asm.LoadAbs(0, asm.Byte),
		asm.And.Imm(asm.R0, 0x0f),
		asm.LSh.Imm(asm.R0, 2),
		asm.LoadInd(asm.R0, asm.R0, udpDestination, asm.Half),
		asm.JNE.Imm(asm.R0, int32(port), "refuse"),
		asm.LoadMem(asm.R0, skb, skbSegment, asm.Word),
		asm.JEq.Imm(asm.R0, 0, "admit"),
		asm.LoadMem(asm.R0, skb, skbInterface, asm.Word),
		asm.JEq.Imm(asm.R0, int32(index), "admit"),
		asm.JEq.Imm(asm.R0, loopbackIndex, "admit"),
		asm.Mov.Imm(asm.R0, 0).WithSymbol("refuse"),
		asm.Return(),
		asm.Mov.Imm(asm.R0, slotSize).WithSymbol("admit"),
		asm.Return(),
	}
}

// loadFromIP copies to the stack from R2 bytes into the IP packet, whatever link header precedes it.
func loadFromIP(skb asm.Register, stack, length int32) asm.Instructions {
	return asm.Instructions{
		asm.Mov.Reg(asm.R1, skb),
		asm.Mov.Reg(asm.R3, asm.RFP),
		asm.Add.Imm(asm.R3, stack),
		asm.Mov.Imm(asm.R4, length),
		asm.Mov.Imm(asm.R5, unix.BPF_HDR_START_NET),
		asm.FnSkbLoadBytesRelative.Call(),
		asm.JNE.Imm(asm.R0, 0, "next"),
	}
}

func callOnKey(helper asm.BuiltinFunc, table int) asm.Instructions {
	return asm.Instructions{
		asm.LoadMapPtr(asm.R1, table),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, stackKey),
		helper.Call(),
	}
}

func labelled(name string, block asm.Instructions) asm.Instructions {
	block[0] = block[0].WithSymbol(name)
	return block
}

// onWire is what a load from a packet gives for v.
func onWire(v uint16) int32 {
	return int32(binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, v)))
}
