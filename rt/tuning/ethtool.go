package tuning

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// The words of an ethtoolRequest that are tuned.
const (
	rxMicroseconds = 1
	rxFrames       = 2
	rxAdaptive     = 10
	eeeEnabled     = 5
)

// coalescingForm uses the names of the ethtool program.
const coalescingForm = "rx-usecs %d rx-frames %d adaptive-rx %d"

func (m Machine) askNIC(nic string, command uint32) (*ethtoolRequest, error) {
	request := &ethtoolRequest{command}
	return request, m.calls.ethtool(nic, request)
}

func getCoalescing(m Machine, k knob) (string, error) {
	r, err := m.askNIC(k.Name, unix.ETHTOOL_GCOALESCE)
	return fmt.Sprintf(coalescingForm, r[rxMicroseconds], r[rxFrames], r[rxAdaptive]), err
}

// setCoalescing sets all three at once, since drivers refuse a delay while they adapt it.
func setCoalescing(m Machine, k knob, value string) error {
	r, err := m.askNIC(k.Name, unix.ETHTOOL_GCOALESCE)
	if err == nil {
		_, err = fmt.Sscanf(value, coalescingForm, &r[rxMicroseconds], &r[rxFrames], &r[rxAdaptive])
	}
	if err != nil {
		return err
	}
	r[0] = unix.ETHTOOL_SCOALESCE
	return m.calls.ethtool(k.Name, r)
}

// noCoalescing is an interrupt for every frame. A driver that does not count frames shows 0, and takes nothing else.
func (m Machine) noCoalescing(nic string) string {
	r, _ := m.askNIC(nic, unix.ETHTOOL_GCOALESCE)
	return fmt.Sprintf(coalescingForm, 0, min(r[rxFrames], 1), 0)
}

func getEEE(m Machine, k knob) (string, error) {
	r, err := m.askNIC(k.Name, unix.ETHTOOL_GEEE)
	if r[eeeEnabled] == 0 {
		return "off", err
	}
	return "on", err
}

func setEEE(m Machine, k knob, value string) error {
	r, err := m.askNIC(k.Name, unix.ETHTOOL_GEEE)
	if err != nil {
		return err
	}
	r[0], r[eeeEnabled] = unix.ETHTOOL_SEEE, 0
	if value == "on" {
		r[eeeEnabled] = 1
	}
	return m.calls.ethtool(k.Name, r)
}
