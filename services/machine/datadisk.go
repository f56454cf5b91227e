package machine

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
)

const (
	dataDiskLabel = "sqlbus-store"
	// blankMiB at a disk's start have to be zero. A missing signature alone could be a damaged file system.
	blankMiB = 16
)

// prepareDataDisk returns the device to mount, which it formats if it is blank.
func (s *setup) prepareDataDisk(disk string) (string, error) {
	_, _ = awaitDevice(func() (fs.FileInfo, error) { return os.Stat(disk) }) // isBlank words the error
	blank, err := isBlank(disk)
	if err != nil {
		return "", err
	}
	if disk, err = s.shield(disk, "store"); err != nil || !blank {
		return disk, err
	}
	return disk, run("mkfs.ext4", "-q", "-L", dataDiskLabel, "-m", "0", "-i", "262144", disk)
}

// isBlank reports whether a data disk has yet to be formatted, and fails on one that holds anything not ours.
func isBlank(disk string) (bool, error) {
	const nothingFound = 2
	if info, err := os.Stat(disk); err != nil || info.Mode().Type() != fs.ModeDevice {
		return false, fmt.Errorf("this machine has no disk %s; `ls -l /dev/disk/by-id` lists those that it has", disk)
	}
	own, _ := boot.FindDisk()
	if device, _ := filepath.EvalSymlinks(disk); device == own.Device || isImagePartition(own, device) {
		return false, fmt.Errorf("%s is the disk that the machine boots from; name another, or none", disk)
	}
	found, err := output("", "blkid", "--probe", "--output", "export", disk)
	if err != nil && exitCode(err) != nothingFound {
		return false, err
	}
	tags := properties(found)
	if tags["TYPE"] == "ext4" && tags["LABEL"] == dataDiskLabel {
		return false, nil
	}
	content := cmp.Or(tags["TYPE"], tags["PTTYPE"])
	if content == "" {
		if zero, err := startsWithZeros(disk); zero || err != nil {
			return zero, err
		}
	}
	return false, fmt.Errorf("%s is not blank (it holds %s), so it is left alone; to erase it, run "+
		"`wipefs --all DISK; dd if=/dev/zero of=DISK bs=1M count=%d conv=fsync`", disk, cmp.Or(content, "unknown data"), blankMiB)
}

func isImagePartition(disk boot.Disk, device string) bool {
	for number, partition := range disk.Partitions {
		if partition == device && number <= diskimage.DataPartition {
			return true
		}
	}
	return false
}

func startsWithZeros(disk string) (bool, error) {
	device, err := os.Open(disk)
	if err != nil {
		return false, err
	}
	defer device.Close()
	start := make([]byte, blankMiB<<20)
	if _, err := io.ReadFull(device, start); err != nil {
		return false, fmt.Errorf("read %s: %w", disk, err)
	}
	return bytes.Count(start, []byte{0}) == len(start), nil
}
