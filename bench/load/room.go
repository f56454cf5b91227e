package load

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// checkRoom refuses a load that could take more than half of the memory or the disk that is left.
func checkRoom(jobs []job, dir string) error {
	var volume unix.Statfs_t
	if err := unix.Statfs(dir, &volume); err != nil {
		return &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	var memory, disk int64
	for _, j := range jobs {
		memory, disk = memory+j.memory, disk+j.disk
	}
	if volume.Type == unix.TMPFS_MAGIC {
		memory += disk
	}
	if _, available := memoryHere(); memory > available/2 {
		return shortage("memory", memory, available)
	}
	if free := int64(volume.Bavail) * volume.Bsize; disk > free/2 {
		return shortage("space in "+dir, disk, free)
	}
	return nil
}

func shortage(what string, needed, free int64) error {
	return fmt.Errorf("the load takes up to %s of %s and wants twice that to be free, but %s is; free some, or choose another load",
		humanize.IBytes(uint64(needed)), what, humanize.IBytes(uint64(max(free, 0))))
}

func memoryHere() (total, available int64) { return memoryOf(os.DirFS("/")) }

// memoryOf returns what the machine has, or less where a control group limits this process.
func memoryOf(root fs.FS) (total, available int64) {
	number := func(file, key string) int64 {
		n, _ := strconv.ParseInt(wordAfter(root, file, key), 10, 64) // 0 for a missing file, and for "max"
		return n
	}
	total, available = number("proc/meminfo", "MemTotal:")<<10, number("proc/meminfo", "MemAvailable:")<<10
	limitTo := func(dir, limitFile, usedKey string) {
		if limit := number(path.Join(dir, limitFile), ""); limit > 0 {
			total, available = min(total, limit), min(available, limit-number(path.Join(dir, "memory.stat"), usedKey))
		}
	}
	limitTo("sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ") // the first version, in a container
	for group := path.Clean("/" + wordAfter(root, "proc/self/cgroup", "0::")); ; group = path.Dir(group) {
		if limitTo("sys/fs/cgroup"+group, "memory.max", "anon "); group == "/" {
			return total, available
		}
	}
}

// wordAfter returns the word that follows the key on the first line that starts with it.
func wordAfter(root fs.FS, file, key string) (word string) {
	text, _ := fs.ReadFile(root, file)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			_, _ = fmt.Sscan(rest, &word)
			break
		}
	}
	return word
}
