//go:build slow

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// readersFiles makes those that the manual takes its reader to have.
const readersFiles = `
echo 'create table t as select generate_series(1, 20000) a' >tables.sql
echo 'select count(*) from t where a % 2 = 0' >old.sql
echo 'select count(*) from t where a & 1 = 0' >new.sql
git -C postgres tag REL_18_0
echo more >postgres/src/b.c
git -C postgres add src/b.c
git -C postgres -c user.name=test -c user.email=test@example.invalid commit --quiet --message second
git -C postgres checkout --quiet .
splab compare --variant sql,spi --set rows=5000 --time 100ms
cp -R splab-runs/* RUN
splab explain RUN:sql --format folded >before.folded
splab explain RUN:spi --format folded >after.folded
perf record --no-buildid-cache -e cpu-clock -g -o perf.data sha256sum "$(command -v splab)"
{ echo 'Here is the profile.'; perf report --stdio --no-children -g none; } >mail.txt`

// TestSlowManual runs the commands of the pages that have no test of their own.
// The source tree is a stand-in, whose build gives the local server.
func TestSlowManual(t *testing.T) {
	needPrograms(t, "micromamba", "perf", "git", "bison", "flex")
	paths, _ := filepath.Glob("../../docs/*.md")
	for _, path := range append(paths, "README.md") {
		path = strings.TrimPrefix(path, "../../")
		page := readPage(t, path)
		apart := []string{"docs/experiments.md", "docs/patches.md", "docs/servers.md"}
		if len(page.commands) == 0 || slices.Contains(apart, path) || tutorials[path] != nil {
			continue
		}
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, page.files)
			s.shell(standInTree)
			s.shell(readersFiles)
			for _, command := range page.commands {
				if path == "docs/builtin.md" && strings.HasPrefix(command, "splab compare") {
					command += " --profile self" // perf would add minutes for its many results
				}
				t.Log(command)
				s.runExample(strings.ReplaceAll(command, "~/", s.dir+"/"))
			}
		})
	}
}

func TestSlowExperimentsPage(t *testing.T) {
	t.Parallel()
	page := readPage(t, "docs/experiments.md")
	if len(page.files) == 0 || len(page.commands) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, command := range page.commands {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			newSandbox(t, page.files).runExample(command)
		})
	}
}

// patchesPageFiles are two experiments of the reader's. The second fails when it is told to.
const patchesPageFiles = `mkdir bench
printf '[[variant]]\nname = "count"\nsql = "select count(*) from generate_series(1, 5000)"' >bench/scan.toml
printf '[params]\nby = 1\n[[variant]]\nname = "divide"\nsql = "select 1 / ${by}"' >bench/math.toml
echo 'create table t as select 1 as a' >tables.sql
echo 'select * from t' >query.sql
git -C postgres tag REL_18_0
git -C postgres -c user.name=test -c user.email=test@example.invalid commit --quiet --all --message second
git -C postgres branch --force --no-track topic
git -C postgres checkout --quiet topic
git -C postgres branch --force master REL_18_0`

// anySlowdown is a limit for the gate that even the interval of a few noisy rounds stays within.
const anySlowdown = "1e9%"

var workflowLine = regexp.MustCompile(`(?m)^ +(splab (?:.*\\\n)*.*)$`)

// TestSlowPatchesPage also runs the commands of the workflow, as two shards of a small survey.
func TestSlowPatchesPage(t *testing.T) {
	t.Parallel()
	needPrograms(t, "git", "bison", "flex")
	s := newSandbox(t, nil)
	s.shell(standInTree)
	s.shell(patchesPageFiles)
	run := func(command string, code int, texts ...string) {
		t.Helper()
		s.startProgram("sh", "-c", command).wait(code, texts...)
	}
	const briefly = " --time 100ms --profile self"
	commands := readPage(t, "docs/patches.md").commands
	run(commands[0]+briefly+" --variant json,delete", exitDone,
		"Workloads", "Of 2 comparisons", "geometric mean")
	run(commands[1]+briefly+" --set by=0", exitFailed, "math: divide", "division by zero",
		"there is no run of math", "scan/count@patched")
	run("splab report --fail-if-slower 1000%", exitFailed, "Summary of scan", "cannot judge")
	// So few rounds may leave the ends alike or unclear. Neither starts a search.
	run(commands[2]+briefly+" --threshold 10000%", exitDone, "differ by 10,000%", "good end first",
		"bad end second", "The search took 0 steps")

	text, err := os.ReadFile("../../docs/patches.md")
	check(t, err)
	steps := workflowLine.FindAllStringSubmatch(string(text), -1)
	s.env = []string{"BASE=master", "GITHUB_STEP_SUMMARY=/dev/stdout"}
	smaller := strings.NewReplacer("/4", "/2", "survey", "survey --variant json,text"+briefly,
		"5%", anySlowdown)
	shard := smaller.Replace(steps[0][1])
	join := strings.Replace(steps[1][1], "5%", anySlowdown, 1)
	run("SHARD=1; "+shard, exitDone)
	run(join, exitFailed, "there is no run of shard 2/2 of survey")
	run("SHARD=2; "+shard, exitDone)
	run(join, exitDone, "Of 2 comparisons", "survey/text@patched")
}
