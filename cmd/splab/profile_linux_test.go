package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"splab/internal/testenv"
)

// replacePerf puts a script in perf's place. It finds the real one in $perf.
func (s *sandbox) replacePerf(script string) {
	needPrograms(s.t, "perf")
	perf, _ := exec.LookPath("perf")
	check(s.t, os.WriteFile(filepath.Join(s.dir, "perf"), []byte("#!/bin/sh\nperf="+perf+"\n"+script), 0o755))
	s.env = []string{"PATH=" + s.dir + ":" + os.Getenv("PATH")}
}

func TestChosenSamplerMustWork(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, faultFiles)
	s.replacePerf("echo No permission >&2; exit 1")
	s.start("compare", "a.sql", "--pg", "local", "--time", "1ms", "--profile", "perf", "--out", "run").
		wait(exitFailed, "--profile perf does not work on local", "--profile self")
	s.wantIncomplete("run")
}

// A container's root lacks this capability.
func TestRootWithoutPtrace(t *testing.T) {
	t.Parallel()
	if testenv.RanAsRoot(t) {
		return
	}
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root")
	}
	needPrograms(t, "setpriv")
	s := newSandbox(t, faultFiles)
	s.startProgram("setpriv", "--bounding-set", "-sys_ptrace",
		"splab", "compare", "a.sql", "--pg", "local", "--time", "1ms", "--profile", "self", "--format",
		"json").
		wait(exitDone, `"sampler": "self"`, `"category": "executor"`)
}
