package machine

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/machine/boot"
)

// prepareDisk finds the boot disk, and at the first boot makes it this machine's own.
func (s *setup) prepareDisk() (err error) {
	if s.disk, err = boot.FindDisk(); err != nil {
		return err
	}
	// /etc/fstab mounts these on demand, so that a power cut nearly always finds them unmounted.
	err = errors.Join(
		os.Symlink(s.disk.Partitions[diskimage.ConfigPartition], runFolder+"/config-partition"),
		os.Symlink(s.disk.Partitions[diskimage.BootPartition], runFolder+"/boot-partition"),
	)
	if err == nil && !s.running.Trial {
		s.step("boot loader", func() error { return boot.DropUntried(s.running) })
		s.step("first boot", s.individualise)
		s.step("growing the data partition", s.growPartition)
	}
	return err
}

// individualise gives the disk identifiers of its own. The kernel finds its root by one, and would otherwise take
// that of any other disk flashed from the same image.
func (s *setup) individualise() error {
	if env, err := boot.ReadEnv(); err != nil || env.MachineID != "" {
		return err
	}
	table, err := output("", "sfdisk", "--dump", s.disk.Device)
	if err != nil {
		return err
	}
	if err := s.partition(withoutIdentifiers(table), "--wipe=never", "--wipe-partitions=never"); err != nil {
		return err
	}
	id, err := machineID()
	if err != nil {
		return err
	}
	return boot.ChangeEnv(func(e *boot.Env) { e.MachineID = id })
}

// withoutIdentifiers leaves out of an sfdisk script what sfdisk then chooses anew, the disk's end included.
// The ESP keeps its identifier, by which the firmware may already know it.
func withoutIdentifiers(script string) string {
	var kept strings.Builder
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, "label-id:") || strings.HasPrefix(line, "last-lba:") {
			continue
		}
		if before, after, found := strings.Cut(line, ", uuid="); found && !strings.Contains(before, "type=C12A7328-") {
			line = before + after[len("01234567-89AB-CDEF-0123-456789ABCDEF"):]
		}
		kept.WriteString(line)
	}
	return kept.String() + "\n"
}

func (s *setup) partition(script string, options ...string) error {
	_, err := output(script, "sfdisk", append(options, "--quiet", "--lock", "--no-reread", "--no-tell-kernel", s.disk.Device)...)
	return err
}

// growPartition also serves a disk that was later enlarged, or cloned to a larger one.
func (s *setup) growPartition() error {
	const slack = 16 << 11 // 16 MiB, in sectors
	var used int64
	for _, device := range s.disk.Partitions {
		used = max(used, sectors(device, "start")+sectors(device, "size"))
	}
	if sectors(s.disk.Device, "size")-used < slack {
		return nil
	}
	number := strconv.Itoa(diskimage.DataPartition)
	if err := s.partition(",+\n", "-N", number); err != nil {
		return err
	}
	return run("partx", "--update", "--nr", number, s.disk.Device)
}

func sectors(device, attribute string) int64 {
	text, _ := os.ReadFile(filepath.Join("/sys/class/block", filepath.Base(device), attribute))
	n, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return n
}
