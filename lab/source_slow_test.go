//go:build slow

package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/cache"
	"splab/lab/internal/record"
)

// delayed is the function that TestSlowPlantedDelay slows down.
const delayed = "SPI_cursor_fetch"

// TestSlowPlantedDelay builds Debian's source of PostgreSQL, and again with a
// delay in one SPI function. splab must find the delay, and only there.
func TestSlowPlantedDelay(t *testing.T) {
	tree := debianSource(t)
	patch := plant(t, tree, "src/backend/executor/spi.c", delayed, "", spin)
	repository := eightCommits(t, tree, patch)
	if os.Getenv("SPLAB_CACHE") == "" {
		t.Setenv("SPLAB_CACHE", openTempDir(t))
	}
	// Optimising would take a sixth of CI's time. The usual flags have a test with the stand-in tree.
	t.Setenv("SPLAB_CONFIGURE", "CFLAGS='-O0 -g1'")
	t.Run("as a patch", func(t *testing.T) { findDelayInPatch(t, repository+"@good", patch) })
	t.Run("among eight commits", func(t *testing.T) { findDelayInHistory(t, repository) })
}

// eightCommits follow the tag good, and the fifth has the patch. The others add and remove
// one file in turn, so that most trees have been built before.
func eightCommits(t *testing.T, tree, patch string) (repository string) {
	const script = `git init --quiet
		commit() { git -c user.name=test -c user.email=test@example.invalid commit --quiet --message "$1"; }
		git -c core.looseCompression=0 -c gc.auto=0 --work-tree "$1" add --all
		git config gc.auto 0
		commit "The release"
		git tag good
		mkdir src
		for n in 1 2 3 4 5 6 7 8; do
			if [ $n = 5 ]; then git apply --cached "$2"
			elif [ -f src/NOTES ]; then git rm --quiet src/NOTES; mkdir -p src
			else touch src/NOTES; git add src/NOTES
			fi
			commit "Change $n"
		done`
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script, "sh", tree, patch)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return cmd.Dir
}

func findDelayInHistory(t *testing.T, repository string) {
	search := Search{Range: "good..HEAD", Source: repository, Threshold: 0.2}
	found, err := Bisect(t.Context(), search, Options{
		Variants: []string{"core", "spi"},
		Set:      []string{"rows=2000"},
		// A verdict needs enough blocks, which a short time does not give a slow machine.
		Time:      12 * time.Second,
		Precision: 0.1,
		Layouts:   1,
		Profile:   "self",
		Out:       filepath.Join(t.TempDir(), "run"),
	})
	must(t, err)
	var text bytes.Buffer
	must(t, found.Report(&text, ReportOptions{}))
	t.Log(text.String())
	for _, want := range []string{`"Change 5" made spi slower`, "took 3 steps", delayed} {
		if found.Commit == "" || !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) {
			t.Errorf("the outcome is %s, and the report lacks %q", found.Outcome, want)
		}
	}
}

func findDelayInPatch(t *testing.T, tree, patch string) {
	// An extension has the server run from an overlay, which must follow the layouts.
	extension := filepath.Join(t.TempDir(), "words")
	_, err := NewExtension(extension)
	must(t, err)
	run, err := Compare(t.Context(), Options{
		Servers:    []string{"base=src:" + tree, "patched=src:" + tree + "+" + patch},
		Extensions: []string{extension},
		Variants:   []string{"core", "spi"},
		Baseline:   "core",
		Set:        []string{"rows=20000"},
		Time:       8 * time.Second,
		Layouts:    6,
		Out:        filepath.Join(t.TempDir(), "run"),
	})
	if err != nil {
		t.Fatal(err)
	}
	var text, data bytes.Buffer
	var saved record.Run
	if err := run.Report(&text, ReportOptions{}); err != nil {
		t.Fatal(err)
	}
	t.Log(text.String())
	if err := run.Report(&data, ReportOptions{Format: "json"}); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data.Bytes(), &saved); err != nil {
		t.Fatal(err)
	}

	base := saved.Servers[0]
	patched := saved.Servers[1]
	if base.Assertions || !strings.Contains(base.CFlags, "-O0") || base.CFlags != patched.CFlags ||
		base.Configure != patched.Configure {
		t.Errorf("the builds are not alike, with the flags given: %+v and %+v", base, patched)
	}
	// On a busy machine the time may run out before each layout has had its turn.
	if base.Layouts < 2 || patched.Layouts != base.Layouts || patched.Extensions[0].Layouts < 2 {
		t.Errorf("%d and %d layouts: %v", base.Layouts, patched.Layouts, saved.Diagnostics)
	}
	spi := saved.Result("spi@patched")
	core := saved.Result("core@patched")
	if spi.Verdict != record.Slower || spi.Ratio.Value < 1.5 {
		t.Errorf("spi is %s, at %+v", spi.Verdict, spi.Ratio)
	}
	if layout := spi.Samples[len(spi.Samples)-1].Layout; layout == 0 {
		t.Error("the samples do not say which layout they ran in")
	}
	// One 95% interval in twenty misses, but by nothing like the delay.
	if core.Ratio.Low > 1.15 {
		t.Errorf("core is %s, at %+v", core.Verdict, core.Ratio)
	}
	if spi.Gap == nil || spi.Gap.Functions[0].Name != delayed || !spi.Gap.Functions[0].Significant {
		t.Errorf("the gap is not put down to %s: %+v", delayed, spi.Gap)
	}
	if !strings.Contains(text.String(), delayed) {
		t.Errorf("the report does not name %s", delayed)
	}
	var lines bytes.Buffer
	must(t, Diff(t.Context(), &lines, run.Dir()+":spi@base", run.Dir()+":spi@patched",
		ProfileOptions{By: "source", Under: delayed}))
	if !regexp.MustCompile(`src/backend/executor/spi\.c:\d+: volatile unsigned int delay`).
		Match(lines.Bytes()) {
		t.Errorf("the planted line is not shown:\n%s", &lines)
	}
}

// spin makes a function wait first. Each multiplication waits for the last, so no CPU can hide them.
const spin = `volatile unsigned int delay = 1; for (int i = 0; i < 2000; i++) delay = delay * delay + 1;`

// plant writes a patch that puts a line before the definition of a function, and one at its start.
func plant(t testing.TB, tree, file, function, before, within string) string {
	source, err := os.ReadFile(filepath.Join(tree, file))
	must(t, err)
	lines := strings.Split(string(source), "\n")
	name := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, function+"(") })
	if name < 0 {
		t.Fatalf("%s has no %s", file, function)
	}
	body := name + slices.Index(lines[name:], "{") + 1
	kept := func(lines []string) string { return " " + strings.Join(lines, "\n ") + "\n" }
	first := name - 2 // the line before the return type
	length := body + 1 - first
	patch := filepath.Join(t.TempDir(), function+".patch")
	text := fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n@@ -%d,%d +%[2]d,%[4]d @@\n",
		file, first+1, length, length+2) +
		kept(lines[first:name-1]) + "+" + before + "\n" + kept(lines[name-1:body]) + "+" + within + "\n" +
		kept(lines[body:body+1])
	must(t, os.WriteFile(patch, []byte(text), 0o644))
	return patch
}

// openTempDir can be entered by the user that root's servers run as.
func openTempDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "splab-test-")
	if err == nil {
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// debianSource returns the unpacked source package of the distribution's
// PostgreSQL, which it keeps in splab's cache.
func debianSource(t testing.TB) string {
	for _, program := range []string{"apt-get", "dpkg-source", "git", "make", "bison", "flex"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, program)
		}
	}
	dir, err := cache.Entry(t.Context(), "test", "debian-source", func(dir string) error {
		return fetchSource(t, dir)
	})
	if err != nil {
		testenv.Missing(t, "Debian's source of PostgreSQL: "+err.Error())
	}
	found, _ := filepath.Glob(filepath.Join(dir, "postgresql-*", "configure"))
	if len(found) != 1 {
		t.Fatalf("%s has %d source trees", dir, len(found))
	}
	return filepath.Dir(found[0])
}

var (
	binaryEntry   = regexp.MustCompile(`(?m)^(deb|Types: deb)(?: deb-src)?( |$)`)
	sourcePackage = regexp.MustCompile(`(?ms)^Package: (postgresql-\d+)$.*?^Version: (\S+)`)
	ownSources    = regexp.MustCompile(`/(sources\.list|debian\.sources|ubuntu\.sources)$`)
)

// fetchSource gives apt a state of its own, with a deb-src twin of each of the
// distribution's sources, so that the machine's apt stays as it is.
func fetchSource(t testing.TB, dir string) error {
	state := t.TempDir()
	for _, name := range []string{"parts", "lists/partial"} {
		if err := os.MkdirAll(filepath.Join(state, name), 0o755); err != nil {
			return err
		}
	}
	lists, _ := filepath.Glob("/etc/apt/sources.list.d/*")
	for _, file := range append(lists, "/etc/apt/sources.list") {
		text, err := os.ReadFile(file)
		if err != nil || !ownSources.MatchString(file) {
			continue
		}
		if err := os.WriteFile(filepath.Join(state, "parts", filepath.Base(file)),
			binaryEntry.ReplaceAll(text, []byte("$1-src$2")), 0o644); err != nil {
			return err
		}
	}
	// A file of options is read last, and can so clear the hooks that follow an update.
	options := filepath.Join(state, "apt.conf")
	if err := os.WriteFile(options, fmt.Appendf(nil, `
		Dir::Etc::SourceList "/dev/null"; Dir::Etc::SourceParts "%s/parts";
		Dir::State::Lists "%[1]s/lists"; Dir::Cache "%[1]s";
		#clear APT::Update::Pre-Invoke;
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
	`, state), 0o644); err != nil {
		return err
	}
	apt := func(program string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), program,
			append([]string{"--config-file", options}, args...)...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "LC_ALL=C")
		out, err := cmd.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%s %s: %w\n%s", program, args, err, out)
		}
		return string(out), err
	}
	if _, err := apt("apt-get", "update"); err != nil {
		return err
	}
	sources, err := apt("apt-cache", "showsrc", "libpq5")
	if err != nil {
		return err
	}
	// A mirror may list a version whose files it lacks, so each is tried.
	err = fmt.Errorf("apt knows no source of libpq5:\n%s", sources)
	for _, m := range sourcePackage.FindAllStringSubmatch(sources, -1) {
		if _, err = apt("apt-get", "source", m[1]+"="+m[2]); err == nil {
			break
		}
	}
	return err
}
