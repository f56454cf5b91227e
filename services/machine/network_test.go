package machine

import (
	"fmt"
	"net"
	"strings"
	"testing"
)

func TestSelectInterface(t *testing.T) {
	present := []net.Interface{
		{Name: "eno1", HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 0xa1}},
		{Name: "enp3s0", HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 0xa2}},
	}
	for _, c := range []struct {
		selector string
		count    int
		want     string
	}{
		{"enp3s0", 2, "enp3s0<nil>"},
		{"02:00:00:00:00:a2", 2, "enp3s0<nil>"},
		{"02-00-00-00-00-A2", 2, "enp3s0<nil>"},
		{"auto", 1, "eno1<nil>"},
		{"auto", 2, "name one of eno1 (02:00:00:00:00:a1), enp3s0 (02:00:00:00:00:a2)"},
		{"eth0", 1, "name one of eno1"},
		{"auto", 0, "no network interface"},
	} {
		name, err := selectInterface(c.selector, present[:c.count])
		if got := fmt.Sprint(name, err); !strings.Contains(got, c.want) {
			t.Errorf("%s among %d: got %s, want %s", c.selector, c.count, got, c.want)
		}
	}
}
