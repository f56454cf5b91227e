package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage/imagetest"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestFlashErasesOnlyWithConsent(t *testing.T) {
	rig := rigtest.New(t)
	image, _ := imagetest.New(t)
	disk := imagetest.Open(t, rig.File("disk", ""))
	onTerminal := func(keys, want string) {
		t.Helper()
		p := rig.Start("script", "-qec", fmt.Sprintf("exec '%s' flash '%s' '%s'", rig.Program("sqlbus"), image.Name(), disk.Name()), "/dev/null")
		rig.Eventually("the question", func() bool { return strings.Contains(p.Stdout(), "Type yes") })
		_, err := io.WriteString(p.Stdin, keys)
		rig.Must(err)
		if err := p.Wait(); (err == nil) != (keys == "yes\n") || !strings.Contains(p.Stdout(), want) {
			t.Errorf("%q gave %v and %q, without %q", keys, err, p.Stdout(), want)
		}
	}

	rig.Refuses([]string{"sqlbus", "flash", image.Name(), disk.Name()}, "will ERASE", "--yes", "nothing was written")
	rig.Refuses([]string{"sqlbus", "flash", image.Name(), disk.Name(), "--yes", "--config="}, "--config needs")
	onTerminal("\n", "not yes; nothing was written")
	onTerminal("\x03", "interrupted; nothing was written")
	if info, err := disk.Stat(); err != nil || info.Size() != 0 {
		t.Fatalf("the disk was written without consent (%v)", err)
	}

	onTerminal("yes\n", "written and verified")
	const config = "[machine]\nhostname = 'rig-1'\n"
	rig.Run("sqlbus", "flash", image.Name(), disk.Name(), "--yes", "--config", rig.File("rig.toml", config))
	if got := imagetest.ReadFAT(t, disk, diskimage.ConfigPartition, diskimage.ConfigFile); got != config {
		t.Errorf("the settings are %q", got)
	}
}
