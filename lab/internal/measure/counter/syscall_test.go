package counter

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure"
	"splab/lab/internal/record"
)

func needLinux(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can do this")
	}
}

// awaitSleep waits until a backend is blocked, as it is between requests.
func awaitSleep(t *testing.T, pid int) {
	t.Helper()
	for range 2000 {
		time.Sleep(settle)
		if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); strings.Contains(string(stat), ") S ") {
			return
		}
	}
	t.Fatal("the backend never slept")
}

// strace returns what the real strace -c counts for one sample.
func strace(t *testing.T, backend measure.Backend) map[record.Count]float64 {
	t.Helper()
	pid := backend.Conn().PID()
	cmd := exec.CommandContext(t.Context(), "strace", "-c", "-p", strconv.Itoa(pid))
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		testenv.Missing(t, "strace: "+err.Error())
	}
	defer func() { _ = cmd.Wait() }() // it exits by our signal
	defer func() { _ = cmd.Process.Kill() }()

	output := bufio.NewReader(stderr)
	if line, _ := output.ReadString('\n'); !strings.Contains(line, " attached") {
		testenv.Missing(t, "leave for strace to attach: "+line)
	}
	awaitSleep(t, pid)
	if _, err := backend.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	awaitSleep(t, pid)
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	table, err := io.ReadAll(output)
	if err != nil {
		t.Fatal(err)
	}

	counts := map[record.Count]float64{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) >= 5 && fields[len(fields)-1] != "total" {
			if calls, err := strconv.ParseFloat(fields[3], 64); err == nil {
				counts[record.Count("syscall."+fields[len(fields)-1])] = calls
			}
		}
	}
	return counts
}

func (f fixture) testAgainstStrace(t *testing.T) {
	needLinux(t)
	const sql = `do $$ begin for i in 1..100 loop
		execute 'select from sample limit 1'; perform pg_relation_size('sample'), pg_read_file('PG_VERSION');
	end loop; end $$`
	got := f.count(t, sql, nil)

	backend, err := labtest.Opener(f.srv, f.database, sql)(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer backend.Close()
	want := strace(t, backend)
	if want["syscall.lseek"] < 100 {
		t.Fatalf("strace saw %v", want)
	}
	for name := range got.Repeats {
		if _, seen := want[name]; !seen && name.IsSyscall() {
			want[name] = 0
		}
	}
	// These depend on the clock or on the heap's history, under either tool.
	// A backend calls epoll_ctl when it first has to wait for its client.
	for _, name := range strings.Fields("brk mmap munmap setitimer rt_sigreturn recvfrom epoll_wait " +
		"epoll_pwait epoll_ctl") {
		delete(want, record.Count("syscall."+name))
	}
	if f.srv.Info().VersionNum < 150000 {
		delete(want, "syscall.sendto") // statistics go to the collector twice a second
	}
	got.expect(t, want)
}

func (f fixture) testCancelWhileTraced(t *testing.T) {
	needLinux(t)
	conn := labtest.Connect(t, f.srv, f.database)
	got, err := syscallMeter.read(t.Context(), conn, func() error {
		err := conn.Exec(t.Context(), "select pg_cancel_backend(pg_backend_pid()), pg_sleep(30)")
		if err == nil || !strings.Contains(err.Error(), "canceling statement") {
			return fmt.Errorf("the signal did not reach the backend: %w", err)
		}
		return nil
	})
	if err != nil || got.counts["syscall.kill"] == 0 {
		t.Fatalf("got %v, %v", got, err)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", conn.PID()))
	if err != nil || !strings.Contains(string(status), "TracerPid:\t0\n") {
		t.Errorf("the tracer stayed: %v\n%s", err, status)
	}
}
