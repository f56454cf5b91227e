package flash

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

// Describe prints what Run would erase. It asks util-linux, which knows far more file systems than any Go library.
func (j *Job) Describe(ctx context.Context, w io.Writer) {
	t := j.target
	fmt.Fprintln(w, render.Printable(fmt.Sprintf("SQLbusRT %s will ERASE %s (%s, %s), which holds:",
		j.Manifest.Version, t.Name(), t.model, humanize.Bytes(uint64(t.size)))))
	lines, err := t.contents(ctx)
	if err != nil {
		lines = []string{"unknown contents: " + err.Error()}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		fmt.Fprintln(table, "  "+line)
	}
	table.Flush()
}

func (t *target) contents(ctx context.Context) (lines []string, err error) {
	if t.size == 0 {
		return []string{"nothing"}, nil
	}
	listing, err := t.ask(ctx, "partx", "--raw", "--noheadings", "--output", "NR,START,SECTORS")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(listing) {
		var number, start, sectors int64
		if _, err := fmt.Sscan(line, &number, &start, &sectors); err != nil {
			return nil, fmt.Errorf("partx printed %q", line)
		}
		found, err := t.probe(ctx, start*diskimage.SectorSize, sectors*diskimage.SectorSize)
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprintf("partition %d\t%s", number, found))
	}
	if len(lines) > 0 {
		return lines, nil
	}
	found, err := t.probe(ctx, 0, t.size)
	return []string{"no partitions\t" + found}, err
}

// probe returns the size, file system and label of a range, as cells of a table.
func (t *target) probe(ctx context.Context, offset, size int64) (string, error) {
	tag := func(name string) (string, error) {
		value, err := t.ask(ctx, "blkid", "-p", "-d", "-O", fmt.Sprint(offset), "-S", fmt.Sprint(size), "-o", "value", "-s", name)
		return render.Printable(strings.TrimSpace(value)), err
	}
	kind, err := tag("TYPE")
	if err != nil {
		return "", err
	}
	label, err := tag("LABEL")
	return fmt.Sprintf("%s\t%s\t%s", humanize.Bytes(uint64(size)), cmp.Or(kind, "no known file system"), label), err
}

// ask runs a program on the target. Both programs exit with a failure when they recognise nothing, which is an answer.
func (t *target) ask(ctx context.Context, program string, args ...string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		if path, err = exec.LookPath("/sbin/" + program); err != nil {
			return "", fmt.Errorf("%s, from util-linux, is not installed", program)
		}
	}
	// As standard input, the target is the very one that was checked, whatever its name looks like.
	cmd := exec.CommandContext(ctx, path, append(args, "/proc/self/fd/0")...)
	cmd.Stdin = t.File
	output, err := cmd.Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) && exit.Exited() {
		err = nil
	}
	return string(output), err
}
