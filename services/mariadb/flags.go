package mariadb

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// The server cuts its socket's path at 107 bytes and splits its temporary folder's at colons.
// So it reaches every folder through its working directory or an inherited descriptor.
var commonFlags = []string{
	"--no-defaults", // must come first
	"--datadir=/proc/self/cwd",
	"--tmpdir=/proc/self/fd/3",
	"--socket=/proc/self/fd/4/" + program + ".sock",
	"--pid-file=/proc/self/fd/4/" + program + ".pid",
	"--skip-networking",
	"--skip-name-resolve",
	"--character-set-server=utf8mb4",
	"--default-time-zone=+00:00",
	"--innodb-log-file-size=256M", // room for bulk loads between checkpoints
	"--innodb-use-native-aio=0",   // io_uring needs locked memory, and containers often forbid it
}

var servingFlags = []string{
	"--innodb-flush-log-at-trx-commit=1", // the journal is freed after a commit
	"--innodb-buffer-pool-dump-at-shutdown=0",
	"--innodb-buffer-pool-load-at-startup=0",
	"--innodb-io-capacity=2000",
	"--local-infile=1",
	"--max-allowed-packet=256M", // a 32 MiB sample, read back as JSON or hex
	"--max-connections=500",
	"--event-scheduler=ON",
}

func (s server) flags(extra []string) []string {
	flags := append([]string{}, commonFlags...)
	flags = append(flags, "--innodb-buffer-pool-size="+strconv.FormatInt(s.options.bufferPool(), 10))
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	return append(flags, extra...)
}

func (o Options) bufferPool() int64 {
	const least, most = 128 << 20, 1 << 30
	if o.BufferPool > 0 {
		return o.BufferPool
	}
	var machine unix.Sysinfo_t
	if err := unix.Sysinfo(&machine); err != nil {
		return least
	}
	return min(max(int64(machine.Totalram)*int64(machine.Unit)/8, least), most)
}
