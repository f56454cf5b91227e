//go:build boot

package boottest

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

var rootOffset = fmt.Sprint(diskimage.Layout(diskimage.SlotA).Offset)

func TestImageIsSmallAndHoldsNothingPrivate(t *testing.T) {
	r := rigtest.New(t)
	compressed, err := os.Stat(image + ".gz")
	if r.Must(err); compressed.Size() > 400<<20 {
		t.Errorf("the compressed image has %d MiB", compressed.Size()>>20)
	}
	private := regexp.MustCompile(`(?m)^.*(ssh_host_|site\.key|random-seed$|/etc/hostname|/etc/\.resolv|/etc/apt/sources\.list(\.d/.+)?$|apt\.conf\.d/\d+mmdebstrap).*`)
	if found := private.FindAllString(r.Run("unsquashfs", "-offset", rootOffset, "-ls", image, "etc", "var", "root", "run"), -1); found != nil {
		t.Errorf("the root holds %q", found)
	}
	accounts := r.Run("unsquashfs", "-offset", rootOffset, "-cat", image, "etc/machine-id", "etc/shadow")
	if !regexp.MustCompile(`^root:\*:.*(\n[\w-]+:[*!]+:.*)+\n?$`).MatchString(accounts) {
		t.Errorf("the image has a machine id or a password:\n%s", accounts)
	}
}
