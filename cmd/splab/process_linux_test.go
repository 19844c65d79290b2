package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab"
)

// patience only ends a test that hangs. BenchmarkInterrupt measures how long things take.
const patience = 5 * time.Minute

func needPrograms(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, program)
		}
	}
}

// sandbox is a working directory with a TMPDIR of its own, so that a test can
// tell what its splab left behind.
type sandbox struct {
	t        testing.TB
	dir, tmp string
	env      []string
}

func newSandbox(t testing.TB, files map[string]string) *sandbox {
	needPrograms(t, "pg_config", "make", "cc")
	dir, err := os.MkdirTemp("/tmp", "sandbox-") // t.TempDir is shut to the server's user
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	s := &sandbox{t: t, dir: dir, tmp: filepath.Join(dir, "tmp")}
	check(t, os.Chmod(dir, 0o755))
	check(t, os.Mkdir(s.tmp, 0o755))
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// transcript is output that can be read while it is written.
type transcript struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.text.Write(p)
}

func (w *transcript) String() string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.text.String()
}

type process struct {
	*sandbox
	cmd    *exec.Cmd
	output *transcript // both streams
	ended  chan struct{}
}

func (s *sandbox) start(args ...string) *process { return s.startProgram("splab", args...) }

func (s *sandbox) startProgram(program string, args ...string) *process {
	p := &process{s, exec.Command(program, args...), &transcript{}, make(chan struct{})}
	p.cmd.Dir = s.dir
	p.cmd.Stdout = p.output
	p.cmd.Stderr = p.output
	p.cmd.Env = append(append(os.Environ(), "TMPDIR="+s.tmp), s.env...)
	check(s.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // wait looks at the status
		close(p.ended)
	}()
	s.t.Cleanup(func() {
		_ = p.cmd.Process.Signal(os.Interrupt)
		<-p.ended
	})
	return p
}

func (p *process) until(what string, done func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			_ = p.cmd.Process.Kill()
			p.t.Fatalf("still waiting for %s:\n%s", what, p.output)
		}
	}
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// signal shows the output if the process has ended too soon to get it.
func (p *process) signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("%v:\n%s", err, p.output)
	}
}

// untilPrinted also returns if splab ends, so that wait can say how.
func (p *process) untilPrinted(text string) {
	p.t.Helper()
	p.until(text, func() bool { return p.hasEnded() || strings.Contains(p.output.String(), text) })
}

// untilSaved waits for the run in out to hold timed rounds.
func (p *process) untilSaved(out string) {
	p.t.Helper()
	p.until("a saved round", func() bool {
		run, err := lab.Open(filepath.Join(p.dir, out))
		return p.hasEnded() || err == nil && len(run.Results()) > 0
	})
}

// wait checks the exit code, and that the output has each text, however it is wrapped.
func (p *process) wait(code int, texts ...string) {
	p.t.Helper()
	p.until("the end", p.hasEnded)
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("exit code %d, want %d:\n%s", got, code, p.output)
	}
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(p.output.String()), " "), text) {
			p.t.Errorf("the output lacks %q:\n%s", text, p.output)
		}
	}
}

// processes lists those that work in the sandbox's TMPDIR, as all that splab starts does.
func (s *sandbox) processes() []string {
	var found []string
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if cwd, _ := os.Readlink(link); strings.HasPrefix(cwd, s.tmp) {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "cmdline"))
			found = append(found, fmt.Sprintf("%s %q", link, command))
		}
	}
	return found
}

func (s *sandbox) wantNothingLeft() {
	s.t.Helper()
	if left := s.processes(); left != nil {
		s.t.Errorf("processes are left: %s", left)
	}
	if left, _ := os.ReadDir(s.tmp); len(left) > 0 {
		s.t.Errorf("files are left: %v", left)
	}
}

// wantIncomplete checks that the run in out opens, has samples, and says that it is not whole.
func (s *sandbox) wantIncomplete(out string) {
	s.t.Helper()
	s.start("report", out, "--format", "json").wait(0, `"complete": false`, `"ns": `)
	s.start("report", out).wait(0, "ncomplete")
}
