package boot

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Disk is the disk that holds the running root. Labels would not do to find it: the stick from which a machine
// was flashed has the same ones.
type Disk struct {
	Device     string
	Partitions map[int]string // devices by number
}

// FindDisk returns the boot disk.
func FindDisk() (Disk, error) {
	var root unix.Stat_t
	if err := unix.Stat("/", &root); err != nil {
		return Disk{}, err
	}
	partition, err := filepath.EvalSymlinks(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(root.Dev), unix.Minor(root.Dev)))
	if err != nil {
		return Disk{}, fmt.Errorf("find the boot disk: %w", err)
	}
	folder := filepath.Dir(partition)
	d := Disk{Device: "/dev/" + filepath.Base(folder), Partitions: map[int]string{}}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(folder, entry.Name(), "partition"))
		if number, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			d.Partitions[number] = "/dev/" + entry.Name()
		}
	}
	return d, err
}
