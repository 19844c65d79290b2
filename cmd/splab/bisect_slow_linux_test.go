//go:build slow

package main

import (
	"os"
	"strings"
	"testing"
)

// historyFiles are an extension whose one function spins, and a script that times it.
var historyFiles = map[string]string{
	"bench.sql": "create function spin() returns int as 'spin' language c;\n\\timing\nselect spin();",
	"Makefile":  "MODULES = spin\nPG_CONFIG ?= pg_config\ninclude $(shell $(PG_CONFIG) --pgxs)\n",
	"spin.c": `#include "postgres.h"
#include "fmgr.h"
#include "turns.h"
PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(spin);
Datum spin(PG_FUNCTION_ARGS)
{
	volatile unsigned int delay = 1;
	for (int i = 0; i < 100000 * TURNS; i++) delay = delay * delay + 1;
	PG_RETURN_INT32(1);
}`,
}

// newHistory makes the repository ./spin, with a commit and a tag c0, c1... for each number of turns.
func newHistory(t *testing.T, turns string) *sandbox {
	t.Parallel()
	needPrograms(t, "git")
	s := newSandbox(t, historyFiles)
	s.shell(`mkdir spin; mv Makefile spin.c spin; cd spin; git init --quiet; n=0
		git config user.name test
		git config user.email test@example.invalid
		for turns in ` + turns + `; do
			echo "#define TURNS $turns /* $n */" >turns.h
			git add --all
			git commit --quiet --message "Change $n"
			git tag c$n
			n=$((n + 1))
		done`)
	return s
}

// bisect allows for a busy machine, where a few seconds give three rounds and no verdict even on
// a gap of 8x. A quiet one reaches the precision sooner.
func (s *sandbox) bisect(commits string, more ...string) *process {
	return s.start(append([]string{
		"bisect", commits, "bench.sql", "--extension", "spin", "--pg", "local",
		"--time", "12s", "--precision", "10%", "--layouts", "1", "--profile", "self", "--threshold", "50%",
	}, more...)...)
}

func TestSlowBisectSkipsAndGoesOn(t *testing.T) {
	s := newHistory(t, "16 16 16 16 broken 16 2 2 2")
	const state = `cd spin; git status --short; git bisect log; find . -type f -exec cksum {} + | sort`
	s.shell("cd spin; git bisect start c3 c0; echo unfinished >>spin.c")
	before := s.shell(state)

	p := s.bisect("c0..c8", "--out", "run")
	p.untilPrinted(" end.")
	p.signal(os.Interrupt)
	p.wait(exitInterrupted, "Step 1 of about 3", "Skipped", "turns.h", "s left", "same command goes on")
	s.wantNothingLeft()

	p = s.bisect("c0..c8", "--out", "run", "--format", "json")
	planted := s.shell("git -C spin rev-parse c6")
	p.wait(exitDone, "Going on from", `{ "commit": "`+planted+`", "outcome": "found"`, `"steps": [`)
	if strings.Contains(p.output.String(), "the ends:") {
		t.Errorf("the ends were measured again:\n%s", p.output)
	}
	s.start("report", "run").wait(exitDone, `"Change 6" made bench faster`, "faster on after than on before")
	s.start("explain", "run:bench@before", "--by", "source").wait(exitDone, "spin.c:9")
	if s.shell(state) != before {
		t.Error("the repository has changed")
	}
	s.wantNothingLeft()
}

func TestSlowBisectBlamesNoInnocentCommit(t *testing.T) {
	// No commit is at half way, where a busy machine's wide interval would leave room for a jump.
	s := newHistory(t, "1 2 4 8 16 32 broken 256")
	s.bisect("c0..c5").wait(exitDone, "Several commits made bench slower")
	s.bisect("c5..c7").wait(exitDone, "One or more of 2 commits made bench slower", `"Change 6"`,
		"does not build")
	// A branch from c5 that is as quick as c0.
	s.shell(`cd spin; git checkout --quiet c5; git checkout --quiet c0 turns.h
		git commit --quiet --message Branch; git tag branch
		git checkout --quiet c5; echo >README; git add README
		git commit --quiet --message Other; git tag other`)
	s.bisect("branch..other").wait(exitDone, "on the good end's own branch")
	s.bisect("c5..other").wait(exitDone, "The ends do not differ by 50%")
	s.bisect("c5..c0").wait(exitUsage, "put the older first")
	s.bisect("c0..c5", "--extension", "old=spin@c1").wait(exitUsage, "give each --extension once")
	s.bisect("c0..c6").wait(exitFailed, "does not build")
}
