// Package load keeps a machine busy with stress-ng and hackbench while its latency is measured.
package load

import (
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/host/program"
)

// Names are the loads.
var Names = []string{"none", "cpu", "io", "net", "memory", "all"}

const (
	mib = 1 << 20
	// Longer mappings and files than these reach no longer path in the kernel.
	mostMemory, mostFile = 512 * mib, 128 * mib
	// More workers than this on one disk or one share of memory would each have too little to do.
	mostSharers = 8
	// A group of hackbench is 40 processes and 40 descriptors, and the usual limit is 1,024 descriptors.
	mostGroups = 16
)

// job is one command of a load, and the most that it takes.
type job struct {
	command      string
	memory, disk int64
	// repeats means that the command does a fixed amount of work, and is started again each time.
	repeats bool
}

func (j job) words() []string { return strings.Fields(j.command) }

// stress gives each stressor a stress-ng of its own, which would otherwise carry on when one of them gave up.
func stress(format string, args ...any) string {
	return "stress-ng " + fmt.Sprintf(format, args...) + " --timeout 0 --abort --oomable --no-madvise"
}

// plan depends only on the machine's size, so that two boots of one machine get the same load.
func plan(name string, cpus int, memory int64) []job {
	share := min(int64(1)<<(bits.Len64(uint64(max(memory/8, mib)))-1), mostMemory)
	file, sharers, groups := min(share, mostFile), min(cpus, mostSharers), min(cpus, mostGroups)
	// Some versions of stress-ng take a size for each worker and some for all, so this is the most that it uses.
	each := func(bytes int64) string { return fmt.Sprint(bytes/int64(sharers)>>10, "k") }
	// The size of a message is -s, since some versions refuse the long form.
	hackbench := func(options string) job {
		return job{command: fmt.Sprintf("hackbench %s --groups %d", options, groups), memory: int64(groups) * 16 * mib, repeats: true}
	}
	loads := map[string][]job{
		"cpu": {
			{command: stress("--cpu %d --cpu-method matrixprod", cpus)},
			hackbench("--loops 1000 -s 1000"),
		},
		"io": {
			{command: stress("--hdd %d --hdd-bytes %s --hdd-write-size 1m --hdd-opts wr-seq,rd-seq", sharers, each(file)), disk: file},
			{command: stress("--hdd 1 --hdd-bytes %dk --hdd-opts wr-rnd,fsync", file/8>>10), disk: file / 8},
			{command: stress("--dentry %d --dentries 2048", sharers), disk: int64(sharers) * mib},
		},
		// stress-ng's own socket stressors use fixed ports, which may be somebody's. These are free ones on loopback.
		"net": {
			hackbench("--inet --fds 4 --loops 20000 -s 100"),
			hackbench("--inet --fds 1 --loops 20000 -s 65536"),
		},
		"memory": {
			{command: stress("--vm %d --vm-bytes %s --vm-populate --vm-method write64", sharers, each(share)), memory: share},
			{command: stress("--mmap %d --mmap-bytes %s", sharers, each(share/4)), memory: share / 4},
			{command: stress("--mremap %d --mremap-bytes %s", sharers, each(share/4)), memory: share / 2},
			{command: stress("--fork %d --fork-max 8", sharers), memory: int64(sharers) * 8 * mib},
		},
	}
	if name == "all" {
		return slices.Concat(loads["cpu"], loads["io"], loads["net"], loads["memory"])
	}
	return loads[name]
}

func planHere(name string) []job {
	total, _ := memoryHere()
	return plan(name, runtime.NumCPU(), total)
}

// Check says why a load cannot run here.
func Check(name string) error {
	if !slices.Contains(Names, name) {
		return fmt.Errorf("there is no load %q; choose from %s", name, strings.Join(Names, ", "))
	}
	for _, j := range planHere(name) {
		if _, err := program.Find(j.words()[0]); err != nil {
			return fmt.Errorf("the load %s cannot run: %w", name, err)
		}
	}
	return nil
}

// Commands returns what a load runs on this machine.
func Commands(name string) (commands []string) {
	for _, j := range planHere(name) {
		commands = append(commands, j.command)
	}
	return commands
}
