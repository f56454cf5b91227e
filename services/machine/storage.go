package machine

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

const stateFolder = "/var/lib/sqlbus"

func (s *setup) mountData() error {
	device, err := s.shield(s.disk.Partitions[diskimage.DataPartition], "data")
	if err == nil {
		err = s.mount(device, dataFolder)
	}
	if err != nil {
		return fmt.Errorf("%w\nNothing is recorded, and the SSH host key is a temporary one", err)
	}
	s.keep = dataFolder + "/machine"
	s.step("data partition", func() error {
		return cmp.Or(os.MkdirAll(s.keep, 0o700), bind(dataFolder+"/root", "/root"), bind(dataFolder+"/log", "/var/log/journal"))
	})
	return nil
}

// mount checks an ext4 file system, mounts it, and grows it to fill its device.
func (s *setup) mount(device, folder string) error {
	const repaired = 1
	if err := run("e2fsck", "-p", device); err != nil && exitCode(err) != repaired {
		return fmt.Errorf("%s needs a repair by hand with e2fsck: %w", device, err)
	}
	if err := run("mount", "-t", "ext4", "-o", "noatime,nodev,nosuid,errors=remount-ro", device, folder); err != nil {
		return err
	}
	if !s.running.Trial {
		s.step("growing "+device, func() error { return run("resize2fs", device) })
	}
	return nil
}

func bind(source, target string) error {
	if err := errors.Join(os.MkdirAll(source, 0o700), os.MkdirAll(target, 0o700)); err != nil {
		return err
	}
	return run("mount", "--bind", source, target)
}

// mountState never falls back from a data disk to the boot disk, which would split a recording in two.
// Unmounted, the folder is part of the read-only root.
func (s *setup) mountState() error {
	if s.settings.Machine.DataDisk == "" {
		return bind(dataFolder+"/sqlbus", stateFolder)
	}
	device, err := s.prepareDataDisk(s.settings.Machine.DataDisk)
	if err != nil {
		return fmt.Errorf("machine.data_disk: %w\nNothing is recorded", err)
	}
	return s.mount(device, stateFolder)
}
