package host

import (
	"cmp"
	"encoding/binary"
	"strings"
)

func cpuid(leaf uint32) (b, c, d uint32)

// hypervisorSignature is empty on bare metal.
func hypervisorSignature() (signature string, asked bool) {
	const featureLeaf, hypervisorBit, hypervisorLeaf = 1, 1 << 31, 0x40000000
	if _, features, _ := cpuid(featureLeaf); features&hypervisorBit == 0 {
		return "", true
	}
	b, c, d := cpuid(hypervisorLeaf)
	text, _ := binary.Append(nil, binary.LittleEndian, []uint32{b, c, d}) // the size is fixed
	return cmp.Or(strings.Trim(string(text), "\x00 "), "unknown"), true
}
