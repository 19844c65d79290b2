package pgbench

import (
	"context"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/server/host"
)

// describeCPUs prints the mask of the allowed CPUs, and then each CPU's list of those that share its core.
const describeCPUs = `grep Cpus_allowed: /proc/self/status
cat /sys/devices/system/cpu/cpu*/topology/thread_siblings_list`

var (
	allowedMask = regexp.MustCompile(`Cpus_allowed:\s*([0-9a-f,]+)`)
	firstOfCore = regexp.MustCompile(`(?m)^\d+`)
)

// allowedCPUs is nil off Linux, and for a server that splab did not start.
func allowedCPUs(ctx context.Context, h host.Host) []int {
	if h == nil {
		return nil
	}
	described, _ := h.Observer(ctx, "sh", "-c", describeCPUs).Output() // the topology may be hidden
	return orderCPUs(string(described))
}

// orderCPUs puts one of each core first, so that two clients share a core only if they must.
func orderCPUs(described string) []int {
	m := allowedMask.FindStringSubmatch(described)
	if m == nil {
		return nil
	}
	mask, ok := new(big.Int).SetString(strings.ReplaceAll(m[1], ",", ""), 16)
	firsts := firstOfCore.FindAllString(described, -1)
	var cores, siblings []int
	for cpu := 0; ok && cpu < mask.BitLen(); cpu++ {
		switch {
		case mask.Bit(cpu) == 0:
		case slices.Contains(firsts, strconv.Itoa(cpu)):
			cores = append(cores, cpu)
		default:
			siblings = append(siblings, cpu)
		}
	}
	return append(cores, siblings...)
}
