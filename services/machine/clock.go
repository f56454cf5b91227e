package machine

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/services/machine/settings"
)

func (s *setup) syncClock() error {
	clock := s.settings.Clock
	switch {
	case clock.Sync == settings.NTP:
		text := "[Time]\nNTP=" + strings.Join(clock.Servers, " ") + "\n"
		if err := writeFile("/run/systemd/timesyncd.conf.d/servers.conf", []byte(text), 0o644); err != nil {
			return err
		}
		return start("systemd-timesyncd.service")
	case !clock.UsesPTP():
		return nil
	}
	name, err := awaitInterface(clock.Interface)
	if err != nil {
		return err
	}
	role, stamping, units := "slaveOnly 1", "software", []string{"machine-ptp4l.service"}
	if clock.Sync == settings.PTPMaster {
		role = "masterOnly 1\npriority1 64"
	}
	// With hardware stamps ptp4l steers the NIC's clock, and phc2sys ties the system's to that.
	if hasPTPClock(name) {
		stamping, units = "hardware", append(units, "machine-phc2sys.service")
	}
	text := fmt.Sprintf("[global]\n%s\ntime_stamping %s\ntx_timestamp_timeout 50\nsummary_interval 6\n[%s]\n", role, stamping, name)
	if err := writeFile(runFolder+"/ptp4l.conf", []byte(text), 0o644); err != nil {
		return err
	}
	return start(units...)
}

func hasPTPClock(name string) bool {
	const stamps = unix.SOF_TIMESTAMPING_TX_HARDWARE | unix.SOF_TIMESTAMPING_RX_HARDWARE | unix.SOF_TIMESTAMPING_RAW_HARDWARE
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	info, err := unix.IoctlGetEthtoolTsInfo(fd, name)
	return err == nil && info.Phc_index >= 0 && info.So_timestamping&stamps == stamps
}

// start does not wait, since the units are ordered after the setup.
func start(units ...string) error {
	return run("systemctl", append([]string{"start", "--no-block"}, units...)...)
}
