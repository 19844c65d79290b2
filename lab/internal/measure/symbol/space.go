package symbol

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"splab/lab/internal/record"
)

// AddressSpace is a process's executable memory, lowest first. JIT-compiled code has no File.
type AddressSpace []record.Region

// ReadAddressSpace is best called after a backend has run, when it has loaded
// all that it needs.
func ReadAddressSpace(ctx context.Context, files Files, pid int) (AddressSpace, error) {
	text, err := files.ReadFile(ctx, fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return nil, fmt.Errorf("cannot read the backend's memory map: %w", err)
	}
	return ParseMaps(string(text)), nil
}

// mapsLine is in proc_pid_maps(5): range, permissions, offset, device, inode, path.
// pprof has a parser too, but it cuts a path at its first space.
var mapsLine = regexp.MustCompile(`^([0-9a-f]{1,16})-([0-9a-f]{1,16}) ..x. ([0-9a-f]{1,16}) \S+ \d+ *(.*)$`)

// ParseMaps reads /proc/PID/maps.
func ParseMaps(text string) AddressSpace {
	var space AddressSpace
	for line := range strings.SplitSeq(text, "\n") {
		m := mapsLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		var numbers [3]uint64
		for i := range numbers {
			numbers[i], _ = strconv.ParseUint(m[i+1], 16, 64) // the pattern has checked it
		}
		space = append(space, record.Region{
			Start: numbers[0], Limit: numbers[1], Offset: numbers[2], File: m[4],
		})
	}
	return space
}

// Find returns the region that holds an address.
func (s AddressSpace) Find(address uint64) (record.Region, bool) {
	for _, r := range s {
		if r.Start <= address && address < r.Limit {
			return r, true
		}
	}
	return record.Region{}, false
}

// Address returns where an offset in a file is mapped, or zero.
func (s AddressSpace) Address(file string, offset uint64) uint64 {
	for _, r := range s {
		if r.File == file && r.Offset <= offset && offset-r.Offset < r.Limit-r.Start {
			return r.Start + offset - r.Offset
		}
	}
	return 0
}
