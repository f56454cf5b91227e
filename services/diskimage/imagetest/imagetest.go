// Package imagetest makes and inspects images for tests. They have the real layout and file systems, but do not boot.
package imagetest

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage/assemble"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// Parts returns a root that ends inside its third block, and files in the shape of GRUB's.
func Parts(t testing.TB) assemble.Parts {
	for _, program := range []string{"sfdisk", "mkfs.vfat", "mcopy", "mkfs.ext4"} {
		rigtest.NeedProgram(t, program)
	}
	root := make([]byte, 2*diskimage.BlockSize+4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(root)
	copy(root, "hsqs")
	core := bytes.Repeat([]byte{'c'}, 3*diskimage.SectorSize+1)
	binary.LittleEndian.PutUint16(core[0x1fc:], 3)
	esp := t.TempDir()
	Must(t, os.Mkdir(filepath.Join(esp, "grub"), 0o755))
	Must(t, os.WriteFile(filepath.Join(esp, "grub/grub.cfg"), []byte("halt\n"), 0o644))
	return assemble.Parts{
		Root: File(t, root), ESP: esp, Config: File(t, []byte("# defaults\n")), Version: "v1.2.3",
		BootImg: File(t, append(bytes.Repeat([]byte{'b'}, 510), 0x55, 0xaa)), CoreImg: File(t, core),
	}
}

// New returns a raw image, open for reading and writing, and its root.
func New(t testing.TB) (image *os.File, root []byte) {
	parts := Parts(t)
	image = Open(t, File(t, nil))
	Must(t, assemble.Image(t.Context(), image, parts))
	root, err := os.ReadFile(parts.Root)
	Must(t, err)
	return image, root
}

// File returns the path of a new file.
func File(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	Must(t, os.WriteFile(path, content, 0o644))
	return path
}

// Open opens a file for reading and writing until the test ends.
func Open(t testing.TB, path string) *os.File {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	Must(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

// Bytes returns a range of a file.
func Bytes(t testing.TB, file *os.File, offset, length int64) []byte {
	content := make([]byte, length)
	_, err := file.ReadAt(content, offset)
	Must(t, err)
	return content
}

// Put overwrites a range of a file.
func Put(t testing.TB, file *os.File, offset int64, content []byte) {
	_, err := file.WriteAt(content, offset)
	Must(t, err)
}

// Run returns all that an installed program prints, and ends the test if it fails.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	output, err := exec.Command(rigtest.NeedProgram(t, program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v: %s", program, args, err, output)
	}
	return string(output)
}

// ReadFAT has fsck.vfat check a partition, and returns one of its files as mtools reads it.
func ReadFAT(t testing.TB, image *os.File, partition int, name string) string {
	t.Helper()
	p := diskimage.Layout(partition)
	volume := File(t, Bytes(t, image, p.Offset, p.Size))
	defer os.Remove(volume)
	Run(t, "fsck.vfat", "-n", volume)
	return Run(t, "mtype", "-i", volume, "::/"+name)
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fails checks that there is an error, and that it has the words.
func Fails(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}
