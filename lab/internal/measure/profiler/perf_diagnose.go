package profiler

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/machine"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

// perfSaid reports whether err is from a perf that printed one of the phrases.
func perfSaid(err error, phrases ...string) bool {
	var failed *perfError
	if errors.As(err, &failed) {
		for _, phrase := range phrases {
			if strings.Contains(failed.stderr, phrase) {
				return true
			}
		}
	}
	return false
}

// ubuntuPackage has perf for the running kernel.
const ubuntuPackage = "linux-tools-$(uname -r)"

// diagnosePerf turns a failed trial into one line with the cause and the fix.
func diagnosePerf(ctx context.Context, srv cluster.Server, err error) error {
	paranoid, linux := readSysctl(ctx, srv.Host(), "perf_event_paranoid")
	contained := srv.Info().Kind == record.Docker
	refused := perfSaid(err, "perf_event_paranoid", "No permission", "not permitted", "Permission denied")
	switch {
	case perfSaid(err, "perf not found for kernel"):
		return fault.Fix("perf is not installed for this kernel", fault.AptInstall(ubuntuPackage))
	case !linux:
		return errors.New("perf needs a Linux kernel with perf events, and the server does not run on one")
	case perfSaid(err, "not found") && contained:
		return errors.New("perf is not in the container's image")
	case perfSaid(err, "not found") && machine.Distribution() == "ubuntu":
		return fault.Fix("perf is not installed", fault.AptInstall(ubuntuPackage))
	case perfSaid(err, "not found"):
		return fault.Fix("perf is not installed", fault.AptInstall("linux-perf"))
	case perfSaid(err, "unknown option"):
		return errors.New("perf is too old: splab needs 5.10 or later")
	case refused && contained:
		return errors.New("the container has no right to use perf, which splab asks for only under " +
			"--profile perf")
	case refused && paranoid > 2:
		return fault.Fix(fmt.Sprintf("perf is not allowed, as kernel.perf_event_paranoid is %d", paranoid),
			"sudo sysctl kernel.perf_event_paranoid=1")
	case refused:
		return errors.New("perf is not allowed, perhaps by a container's or a security module's policy")
	case errors.Is(err, errBrokenStacks):
		return fmt.Errorf("perf runs, but %w: it needs dwarf-unwind in `perf version --build-options`, "+
			"and the right to read the backend's /proc/PID/maps", err)
	}
	return fmt.Errorf("perf does not work here: %w", err)
}
