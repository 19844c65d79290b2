package profiler

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"splab/lab/internal/server"
)

// region is executable memory. Its file is empty for JIT-compiled code.
type region struct {
	start, limit, offset uint64
	file                 string
}

// addressSpace is a process's regions, lowest first.
type addressSpace []region

// readAddressSpace is best called after a backend has run, when it has loaded
// all that it needs.
func readAddressSpace(ctx context.Context, host server.Host, pid int) (addressSpace, error) {
	text, err := host.ReadFile(ctx, fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return nil, fmt.Errorf("cannot read the backend's memory map: %w", err)
	}
	return parseMaps(string(text)), nil
}

// mapsLine is in proc_pid_maps(5): range, permissions, offset, device, inode, path.
// pprof has a parser too, but it cuts a path at its first space.
var mapsLine = regexp.MustCompile(`^([0-9a-f]{1,16})-([0-9a-f]{1,16}) ..x. ([0-9a-f]{1,16}) \S+ \d+ *(.*)$`)

func parseMaps(text string) addressSpace {
	var space addressSpace
	for line := range strings.SplitSeq(text, "\n") {
		m := mapsLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		var numbers [3]uint64
		for i := range numbers {
			numbers[i], _ = strconv.ParseUint(m[i+1], 16, 64) // the pattern has checked it
		}
		space = append(space, region{numbers[0], numbers[1], numbers[2], m[4]})
	}
	return space
}

func (s addressSpace) find(address uint64) (region, bool) {
	for _, r := range s {
		if r.start <= address && address < r.limit {
			return r, true
		}
	}
	return region{}, false
}

// address returns where an offset in a file is mapped, or zero.
func (s addressSpace) address(file string, offset uint64) uint64 {
	for _, r := range s {
		if r.file == file && r.offset <= offset && offset-r.offset < r.limit-r.start {
			return r.start + offset - r.offset
		}
	}
	return 0
}
