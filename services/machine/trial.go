package machine

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/configs"
)

// An update's trial boot runs on the real data and may change none of it. So every write ends in memory, and
// nobody outside may hand the machine anything to keep: the bus is on a dead end, and no key logs in.

const (
	trialInterface = "trial0"
	snapshotFolder = "/tmp"
)

// shield returns the device to use in place of a disk: in a trial, a snapshot that ends with the boot.
func (s *setup) shield(device, name string) (string, error) {
	if !s.running.Trial {
		return device, nil
	}
	var memory unix.Statfs_t
	changes := snapshotFolder + "/trial-" + name
	err := errors.Join(unix.Statfs(snapshotFolder, &memory), os.WriteFile(changes, nil, 0o600))
	if err := errors.Join(err, os.Truncate(changes, int64(memory.Blocks)*memory.Bsize)); err != nil {
		return "", err
	}
	store, err := output("", "losetup", "--find", "--show", changes)
	if err != nil {
		return "", err
	}
	size, err := output("", "blockdev", "--getsz", device)
	if err != nil {
		return "", err
	}
	const transientIn4KiBChunks = "N 8"
	table := fmt.Sprintf("0 %s snapshot %s %s %s", size, device, store, transientIn4KiBChunks)
	return "/dev/mapper/trial-" + name, run("dmsetup", "create", "trial-"+name, "--table", table)
}

// cutOff keeps the recorder from real sensors and from an outside database. It still opens the raw port.
func cutOff(c *configs.Config) error {
	c.Bus.Interface, c.Bus.Allow, c.Bus.Peers = trialInterface, nil, nil
	c.Database.DSN, c.Database.QueryDSN = "", ""
	link := &netlink.Dummy{LinkAttrs: netlink.LinkAttrs{Name: trialInterface, Flags: net.FlagUp | net.FlagMulticast}}
	if err := netlink.LinkAdd(link); err != nil {
		return err
	}
	reserved := &net.IPNet{IP: net.IPv4(203, 0, 113, 1), Mask: net.CIDRMask(30, 32)}
	return netlink.AddrAdd(link, &netlink.Addr{IPNet: reserved})
}
