package flash

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage/imagetest"
)

const sdb = "sys/devices/usb1/block/sdb/"

// fakeSystem has an idle disk 8:16 with one partition, beside busy ones with similar names.
func fakeSystem(t *testing.T, changes map[string]string) system {
	root, err := filepath.EvalSymlinks(t.TempDir())
	imagetest.Must(t, err)
	files := map[string]string{
		sdb + "dev": "8:16", sdb + "size": "30031872", sdb + "ro": "0", sdb + "queue/logical_block_size": "512",
		sdb + "device/vendor": "SanDisk ", sdb + "device/model": "Ultra Fit   ", sdb + "sdb1/dev": "8:17", sdb + "sdb1/partition": "1",
		"proc/self/mountinfo": "29 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n30 29 8:170 / /x rw - ext4 /dev/sdba1 rw",
		"proc/swaps":          "Filename Type Size Used Priority\n/dev/sdb10 partition 1024 0 -2",
		"sys/dev/block/.keep": "",
	}
	maps.Copy(files, changes)
	for name, content := range files {
		path := filepath.Join(root, name)
		imagetest.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		imagetest.Must(t, os.WriteFile(path, []byte(content+"\n"), 0o644))
	}
	imagetest.Must(t, os.Symlink("../../../"+sdb, root+"/sys/dev/block/8:16"))
	imagetest.Must(t, os.Symlink("../../../"+sdb+"sdb1", root+"/sys/dev/block/8:17"))
	return system{root}
}

func TestOnlyAnIdleWholeDiskPasses(t *testing.T) {
	image := imagetest.File(t, nil)
	idle := fakeSystem(t, nil)
	if model, err := idle.checkDisk("8:16", image); err != nil || model != "SanDisk Ultra Fit" {
		t.Errorf("an idle disk gave %q, %v", model, err)
	}
	_, err := idle.checkDisk("8:17", image)
	imagetest.Fails(t, err, "whole disk, such as /dev/sdb")
	_, err = idle.checkDisk("8:32", image)
	imagetest.Fails(t, err, "not a disk that the kernel lists")

	for want, changes := range map[string]map[string]string{
		"/dev/sdb1 is mounted on /media/MY STICK": {"proc/self/mountinfo": `31 29 8:17 / /media/MY\040STICK rw - vfat /dev/root rw`},
		"/dev/sdb is mounted on /pool":            {"proc/self/mountinfo": "31 29 0:45 / /pool rw shared:2 - btrfs /dev/sdb rw"},
		"/dev/sdb1 is swap":                       {"proc/swaps": "Filename Type\n/dev/sdb1    partition"},
		"/dev/sdb1 is held by vg-home":            {sdb + "sdb1/holders/dm-0/dm/name": "vg-home"},
		"/dev/sdb is held by md0":                 {sdb + "holders/md0/dev": "9:0"},
		"/dev/sdb1 backs /dev/loop3":              {"sys/block/loop3/loop/backing_file": "/dev/sdb1"},
		"read-only":                               {sdb + "ro": "1"},
		"no medium":                               {sdb + "size": "0"},
		"4096-byte sectors":                       {sdb + "queue/logical_block_size": "4096"},
		"the image itself":                        {sdb + "loop/backing_file": image},
	} {
		_, err := fakeSystem(t, changes).checkDisk("8:16", image)
		imagetest.Fails(t, err, want)
	}
}

func TestFilesThatAreNoTarget(t *testing.T) {
	attached, err := filepath.EvalSymlinks(imagetest.File(t, nil))
	imagetest.Must(t, err)
	s := fakeSystem(t, map[string]string{"dev/sbd": "", "dev/shm/disk": "", "sys/block/loop0/loop/backing_file": attached})
	imagetest.Fails(t, s.checkFile(s.root+"/dev/sbd"), "mistyped")
	imagetest.Fails(t, s.checkFile(attached), "backs /dev/loop0")
	imagetest.Must(t, s.checkFile(s.root+"/dev/shm/disk"))
}
