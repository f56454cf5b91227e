package assemble_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage/assemble"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage/imagetest"
)

func TestOtherProgramsAcceptTheImage(t *testing.T) {
	image, _ := imagetest.New(t)
	data := fmt.Sprintf("%s?offset=%d", image.Name(), diskimage.Layout(diskimage.DataPartition).Offset)
	found := imagetest.Run(t, "sfdisk", "--verify", "--list", image.Name()) + imagetest.Run(t, "e2fsck", "-fn", data) +
		imagetest.Run(t, "sfdisk", "--dump", image.Name()) +
		imagetest.Run(t, "dumpe2fs", "-h", data) + imagetest.Run(t, "mlabel", "-s", "-i", image.Name()+"@@1M") +
		imagetest.ReadFAT(t, image, diskimage.ConfigPartition, diskimage.ConfigFile) +
		imagetest.ReadFAT(t, image, diskimage.BootPartition, "grub/grub.cfg")
	found = strings.Join(strings.Fields(found), " ")
	for _, want := range []string{
		"No errors detected", "36M Microsoft basic data", "64M EFI System", "1M BIOS boot", "label is SQLBUS", "# defaults halt",
		"first-lba: 34", "sqlbus-data: 11/", "64bit", "meta_bg", "Block size: 4096", "journal size: 128M",
	} {
		if !strings.Contains(found, want) {
			t.Errorf("no %q in %s", want, found)
		}
	}

	mbr := imagetest.Bytes(t, image, 0, 512)
	first := int64(binary.LittleEndian.Uint64(mbr[0x5c:]))
	core := imagetest.Bytes(t, image, first*512, 512)
	if rest := int64(binary.LittleEndian.Uint64(core[0x1f4:])); mbr[0] != 'b' || mbr[450] != 0xee || core[0] != 'c' || rest != first+1 {
		t.Errorf("GRUB's chain is broken: the MBR is %x, and sector %d is %x", mbr, first, core)
	}
}

func TestReleaseIsWholeOrAbsent(t *testing.T) {
	out := filepath.Join(t.TempDir(), "dist/sqlbusrt.img")
	good := imagetest.Parts(t)
	imagetest.Must(t, assemble.Release(t.Context(), out, good))
	for want, spoil := range map[string]func(*assemble.Parts){
		"not a squashfs":  func(p *assemble.Parts) { p.Root = p.Config },
		"GRUB's boot.img": func(p *assemble.Parts) { p.BootImg = p.CoreImg },
		"not a core.img":  func(p *assemble.Parts) { p.CoreImg = p.Root },
		"would not boot":  func(p *assemble.Parts) { p.ESP = t.TempDir() },
		"mcopy": func(p *assemble.Parts) {
			tooBig := imagetest.Open(t, imagetest.File(t, nil))
			imagetest.Must(t, tooBig.Truncate(65<<20))
			p.ESP = filepath.Dir(tooBig.Name())
		},
	} {
		parts := good
		spoil(&parts)
		imagetest.Fails(t, assemble.Release(t.Context(), out, parts), want)
	}
	t.Chdir(filepath.Dir(out))
	if files, err := os.ReadDir("."); err != nil || len(files) != 3 {
		t.Errorf("the folder holds %v (%v)", files, err)
	}
	// OpenSSL hashes several times as fast as sha256sum, and -r prints its format with a star for the second space.
	want := strings.ReplaceAll(imagetest.Run(t, "openssl", "sha256", "-r", "sqlbusrt.img", "sqlbusrt.img.gz"), "*", " ")
	if got, err := os.ReadFile("sqlbusrt.img.sha256"); err != nil || string(got) != want {
		t.Errorf("the checksums are %q (%v), want %q", got, err, want)
	}

	gz := imagetest.Open(t, "sqlbusrt.img.gz")
	r, err := diskimage.Open(gz)
	imagetest.Must(t, err)
	imagetest.Must(t, r.Walk(t.Context(), func(int64, []byte) error { return nil }))
}
