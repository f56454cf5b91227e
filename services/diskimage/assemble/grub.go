package assemble

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

// Offsets in GRUB's boot.img, and in the first sector of its core.img.
const (
	bootCoreSector = 0x5c
	bootDriveCheck = 0x66
	bootCodeEnd    = 440 // the disk signature and the protective partition follow

	coreRestSector = 0x1f4
	coreRestCount  = 0x1fc
)

// installGRUB does the work of grub-bios-setup, which needs a block device: the MBR loads the core's first
// sector, and that loads the rest, each from a sector number written into it here.
func installGRUB(image io.WriterAt, bootPath, corePath string) error {
	boot, err := os.ReadFile(bootPath)
	if err != nil {
		return err
	}
	core, err := os.ReadFile(corePath)
	if err != nil {
		return err
	}
	p := diskimage.Layout(diskimage.BIOSPartition)
	switch {
	case len(boot) != diskimage.SectorSize || string(boot[510:]) != "\x55\xaa":
		return fmt.Errorf("%s is not GRUB's boot.img", bootPath)
	case len(core) <= diskimage.SectorSize || int(binary.LittleEndian.Uint16(core[coreRestCount:])) != (len(core)-1)/diskimage.SectorSize:
		return fmt.Errorf("%s is not a core.img from grub-mkimage -O i386-pc", corePath)
	case int64(len(core)) > p.Size:
		return fmt.Errorf("%s has %d bytes, and the BIOS partition only %d", corePath, len(core), p.Size)
	}
	sector := uint64(p.Offset / diskimage.SectorSize)
	binary.LittleEndian.PutUint64(boot[bootCoreSector:], sector)
	binary.LittleEndian.PutUint64(core[coreRestSector:], sector+1)
	// Two NOPs turn on GRUB's workaround for a BIOS that passes a wrong drive number.
	copy(boot[bootDriveCheck:], "\x90\x90")
	if _, err := image.WriteAt(boot[:bootCodeEnd], 0); err != nil {
		return err
	}
	_, err = image.WriteAt(core, p.Offset)
	return err
}
