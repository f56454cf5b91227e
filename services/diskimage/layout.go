// Package diskimage is the format of the appliance's disk image: its partitions, its manifest and its settings file.
package diskimage

// The partitions' numbers in the GPT, which are also their order on the disk.
const (
	ConfigPartition = 1 // first, because older Windows mounts only the first partition of a USB stick
	BootPartition   = 2
	BIOSPartition   = 3
	SlotA           = 4
	SlotB           = 5
	DataPartition   = 6 // last, so that it can grow
)

// The file systems' labels.
const (
	ConfigLabel = "SQLBUS"
	BootLabel   = "SQLBUS-BOOT"
	DataLabel   = "sqlbus-data"
)

const (
	// SectorSize is the only logical sector size at which the image's GPT can be found.
	SectorSize = 512
	// BlockSize is the unit in which an image is aligned, hashed and written.
	BlockSize = 1 << 20
	// SlotSize is the most that a root can take.
	SlotSize = 1024 * BlockSize
)

const (
	basicData = "EBD0A0A2-B9E5-4433-87C0-68B6B72699C7"
	efiSystem = "C12A7328-F81F-11D2-BA4B-00A0C93EC93B"
	biosBoot  = "21686148-6449-6E6F-744E-656564454649"
	linuxData = "0FC63DAF-8483-4772-8E79-3D69D8477DE4"
)

// Partition is an entry of the GPT. Offset and Size are in bytes.
type Partition struct {
	Name, Type   string
	Offset, Size int64
}

// End is the offset of the first byte after the partition.
func (p Partition) End() int64 { return p.Offset + p.Size }

var partitions = [...]Partition{
	ConfigPartition: {Name: "sqlbus-config", Type: basicData, Size: 36 * BlockSize},
	BootPartition:   {Name: "sqlbus-boot", Type: efiSystem, Size: 64 * BlockSize},
	BIOSPartition:   {Name: "sqlbus-bios", Type: biosBoot, Size: BlockSize},
	SlotA:           {Name: "sqlbus-a", Type: linuxData, Size: SlotSize},
	SlotB:           {Name: "sqlbus-b", Type: linuxData, Size: SlotSize},
	DataPartition:   {Name: DataLabel, Type: linuxData, Size: 1024 * BlockSize},
}

// Layout returns a partition by its number. The first block is left to the GPT and the manifest.
func Layout(number int) Partition {
	p := partitions[number]
	p.Offset = BlockSize
	for _, before := range partitions[:number] {
		p.Offset += before.Size
	}
	return p
}

// Size is the length of an image, whose last block holds the backup GPT.
func Size() int64 { return Layout(DataPartition).End() + BlockSize }
