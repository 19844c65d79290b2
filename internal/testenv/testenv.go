// Package testenv lets the tests of the command and of lab deal with what a
// machine lacks, and with how fast it is.
package testenv

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Missing skips a test for want of a tool. In CI that is a failure.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("missing in CI: %s", what)
	}
	t.Skipf("missing: %s", what)
}

// RanAsRoot runs a top-level test again through sudo, and reports whether it
// did; the caller then returns. Only `make test` allows that, having said so.
func RanAsRoot(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() == 0 || os.Getenv("SPLAB_TEST_SUDO") == "" ||
		exec.Command("sudo", "-n", "true").Run() != nil {
		return false
	}
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("sudo", "-n", "env", "CI="+os.Getenv("CI"), "PATH="+os.Getenv("PATH"),
		program, "-test.v", "-test.run", "^"+t.Name()+"$").CombinedOutput()
	if err != nil {
		t.Fatalf("as root: %v\n%s", err, out)
	}
	if strings.Contains(string(out), "--- SKIP") {
		t.Skipf("as root:\n%s", out)
	}
	return true
}

// RanAsRootForPerf is RanAsRoot where only root may use perf, as on Debian.
func RanAsRootForPerf(t *testing.T) bool {
	t.Helper()
	return !MayUsePerf() && RanAsRoot(t)
}

// MayUsePerf reports whether this user may run perf on a process of their own.
func MayUsePerf() bool {
	return exec.Command("perf", "stat", "-e", "cpu-clock", "true").Run() == nil
}
