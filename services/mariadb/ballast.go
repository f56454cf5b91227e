package mariadb

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// On a full disk, the way to make room is to drop a table, and that needs a little room itself:
//   - The server frees its temporary tablespace when it stops, and cannot start without making it again.
//     The ballast holds that room meanwhile.
//   - A DROP is first written to the DDL log, so the blocks after that file's end are allocated in advance.
const (
	ballastFile = "ballast"
	ballastSize = 64 << 20
	ddlLogFile  = dataFolder + "/ddl_recovery.log"
	roomStep    = 1 << 20
)

func (s server) dropBallast() { _ = os.Remove(filepath.Join(s.home, ballastFile)) }

func (s server) holdRoom() {
	allocate(filepath.Join(s.home, ddlLogFile), 0, unix.FALLOC_FL_KEEP_SIZE, roomStep)
	allocate(filepath.Join(s.home, ballastFile), os.O_CREATE, 0, ballastSize)
}

// leaveRoom gives a little back if the ballast took all there was, since the services need some to say that they are ready.
func (s server) leaveRoom() {
	path := filepath.Join(s.home, ballastFile)
	if info, err := os.Stat(path); err == nil && info.Size() < ballastSize {
		_ = os.Truncate(path, max(info.Size()-2*roomStep, 0))
	}
}

// allocate takes as much as there is, up to size.
func allocate(path string, flag int, mode uint32, size int64) {
	file, err := os.OpenFile(path, os.O_WRONLY|flag, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	for held := int64(0); err == nil && held < size; held += roomStep {
		err = unix.Fallocate(int(file.Fd()), mode, held, roomStep)
	}
}
