package flash

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

// system is the folder that holds /sys, /proc and /dev. Its errors are sentences that lack the target as their subject.
type system struct{ root string }

var errImageItself = errors.New("is the image itself")

// checkDisk returns the model of the block device MAJOR:MINOR, or why it must not be flashed.
func (s system) checkDisk(number, image string) (model string, err error) {
	disk, err := filepath.EvalSymlinks(filepath.Join(s.root, "sys/dev/block", number))
	if err != nil {
		return "", fmt.Errorf("is not a disk that the kernel lists: %w", err)
	}
	switch sector := attribute(disk, "queue/logical_block_size"); {
	case attribute(disk, "partition") != "":
		return "", fmt.Errorf("is a partition, and the image needs a whole disk, such as /dev/%s", filepath.Base(filepath.Dir(disk)))
	case attribute(disk, "size") == "0":
		return "", errors.New("has no medium in it")
	case attribute(disk, "ro") == "1":
		return "", errors.New("is read-only")
	case sector != strconv.Itoa(diskimage.SectorSize):
		return "", fmt.Errorf("has %s-byte sectors, and the image boots only from %d-byte sectors", sector, diskimage.SectorSize)
	case sameFile(attribute(disk, "loop/backing_file"), image):
		return "", errImageItself
	}
	uses := s.uses(disk)
	for _, partition := range glob(disk, "*/partition") {
		uses = append(uses, s.uses(filepath.Dir(partition))...)
	}
	if len(uses) > 0 {
		return "", errors.New("is in use: " + strings.Join(uses, "; "))
	}
	// An SD card has a name instead of a model, and a virtio disk has neither.
	model = cmp.Or(attribute(disk, "device/model"), attribute(disk, "device/name"))
	if model == "" {
		return "a disk of unknown model", nil
	}
	return strings.TrimSpace(attribute(disk, "device/vendor") + " " + model), nil
}

// uses lists what depends on a disk or a partition, given as its folder in /sys.
func (s system) uses(device string) (uses []string) {
	node, number := "/dev/"+filepath.Base(device), attribute(device, "dev")
	for line := range strings.Lines(attribute(s.root, "proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		mount, source := strings.Fields(before), strings.Fields(after)
		// Btrfs shows a number of its own, and only the source names the device.
		if len(mount) > 4 && len(source) > 1 && (mount[2] == number || source[1] == node) {
			uses = append(uses, node+" is mounted on "+strings.ReplaceAll(mount[4], `\040`, " "))
		}
	}
	if strings.Contains(attribute(s.root, "proc/swaps"), "\n"+node+" ") {
		uses = append(uses, node+" is swap")
	}
	for _, holder := range glob(device, "holders/*") {
		uses = append(uses, node+" is held by "+cmp.Or(attribute(holder, "dm/name"), filepath.Base(holder))+" (LVM, RAID or encryption)")
	}
	return append(uses, s.loopsOn(node)...)
}

func (s system) checkFile(path string) error {
	resolved, err := filepath.Abs(path)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return fmt.Errorf("cannot be reached: %w", err)
	}
	if dev := filepath.Join(s.root, "dev"); strings.HasPrefix(resolved, dev+"/") && !strings.HasPrefix(resolved, dev+"/shm/") {
		return errors.New("is a regular file and not a disk, perhaps left by a mistyped dd; `lsblk` lists the disks")
	}
	if loops := s.loopsOn(resolved); len(loops) > 0 {
		return errors.New("is in use: " + strings.Join(loops, "; "))
	}
	return nil
}

// loopsOn finds users that O_EXCL does not: a loop device makes no claim on what backs it.
func (s system) loopsOn(path string) (uses []string) {
	for _, loop := range glob(s.root, "sys/block/loop*") {
		if attribute(loop, "loop/backing_file") == path {
			uses = append(uses, path+" backs /dev/"+filepath.Base(loop))
		}
	}
	return uses
}

// attribute is empty where the file is absent, as many are for any one kind of device.
func attribute(folder, name string) string {
	content, _ := os.ReadFile(filepath.Join(folder, name))
	return strings.TrimSpace(string(content))
}

func glob(folder, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(folder), pattern) // it fails only on a bad pattern
	for i, name := range names {
		names[i] = filepath.Join(folder, name)
	}
	return names
}
