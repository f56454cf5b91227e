// Command mkimage puts a root, a boot loader and the default settings together as the appliance's disk image.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage/assemble"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "mkimage:", err)
		os.Exit(1)
	}
}

func run() error {
	var parts assemble.Parts
	flags := flag.NewFlagSet("mkimage", flag.ExitOnError)
	flags.StringVar(&parts.Root, "root", "", "the root, a squashfs `file`")
	flags.StringVar(&parts.ESP, "esp", "", "the `folder` whose tree goes on the EFI system partition")
	flags.StringVar(&parts.BootImg, "boot-img", "", "GRUB's boot.img `file`")
	flags.StringVar(&parts.CoreImg, "core-img", "", "the `file` from grub-mkimage -O i386-pc")
	flags.StringVar(&parts.Config, "config", "", "the default settings `file`")
	flags.StringVar(&parts.Version, "version", "", "the product's `version`")
	out := flags.String("out", "", "the image `file`; FILE.gz and FILE.sha256 are written too")
	err := flags.Parse(os.Args[1:])
	flags.VisitAll(func(f *flag.Flag) {
		if f.Value.String() == "" {
			err = fmt.Errorf("-%s is missing; see mkimage -h", f.Name)
		}
	})
	if flags.NArg() > 0 {
		err = fmt.Errorf("%q is not a flag; see mkimage -h", flags.Arg(0))
	}
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return assemble.Release(ctx, *out, parts)
}
