// Package machine describes the computer that splab runs on.
package machine

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"splab/lab/internal/record"
)

// Describe leaves empty what it cannot learn.
func Describe() record.Machine {
	m := record.Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.NumCPU()}
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		m.Kernel = unix.ByteSliceToString(name.Release[:])
	}
	if runtime.GOOS == "darwin" {
		m.CPU = sysctl("machdep.cpu.brand_string")
		m.MemoryBytes, _ = strconv.ParseInt(sysctl("hw.memsize"), 10, 64)
		return m
	}
	m.CPU = find("/proc/cpuinfo", `model name\s*: (.*)`)
	m.Virtual = find("/proc/cpuinfo", `flags\s*:.* (hypervisor)`) != ""
	m.Governor = find("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", `(.+)`)
	kilobytes, _ := strconv.ParseInt(find("/proc/meminfo", `MemTotal:\s*(\d+)`), 10, 64)
	m.MemoryBytes = kilobytes * 1024
	return m
}

// Distribution returns such as "debian", or "" where it is not known.
func Distribution() string { return find("/etc/os-release", `(?m)^ID="?([\w.-]+)`) }

// find returns what the pattern's group first matches in a file.
func find(path, pattern string) string {
	text, _ := os.ReadFile(path)
	if m := regexp.MustCompile(pattern).FindSubmatch(text); m != nil {
		return string(m[1])
	}
	return ""
}

func sysctl(name string) string {
	out, _ := exec.Command("/usr/sbin/sysctl", "-n", name).Output()
	return strings.TrimSpace(string(out))
}
