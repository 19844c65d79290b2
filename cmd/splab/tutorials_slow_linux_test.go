//go:build slow

package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// tutorials has, for each, what its reader must get to see.
var tutorials = map[string][]string{
	"docs/slow-function.md": {
		"The Seq Scan on discount in discount_for line 5 reads 10,050 rows to keep 1 in each of 100 runs",
		"Try this: CREATE INDEX ON discount (customer).", "indexed is faster than slow (0.",
		`ms in "select rate from discount where customer = who"`, "ms in Seq Scan on discount",
		"same answer, same data",
	},
	"docs/slow-extension.md": {
		"at words.c:25 (psprintf)", `words.c:25: char *word = psprintf("%.*s"`,
		"of the profile is under psprintf", "longest_word_copying 10 ",
		"bench is faster on new than on old (0.", "words.c:25 (base): char *word = psprintf",
	},
	// The source tree is a stand-in, so the patch changes nothing.
	"docs/patch-to-mail.md": {
		"variant base patched change", "By call", "Of 2 comparisons", "Attach gain/repeat.sql",
		"Set-up: create table note", "patched is base + x.patch",
	},
}

var (
	codeBlock = regexp.MustCompile("(?s)```(sh|sql)\n(.*?)```")
	compares  = regexp.MustCompile(`(?m)^splab compare.*`)
)

// TestSlowTutorials runs each as one script, since its steps build on each other.
// Only the time for measuring is cut.
func TestSlowTutorials(t *testing.T) {
	needPrograms(t, "git", "bison", "flex")
	for path, shown := range tutorials {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile("../../" + path)
			check(t, err)
			script := "set -e\nexport GIT_{AUTHOR,COMMITTER}_NAME=test " +
				"GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.invalid\n"
			for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
				if name, content, _ := strings.Cut(block[2], "\n"); block[1] == "sql" {
					script += "cat >" + strings.TrimPrefix(name, "-- ") + " <<'END'\n" + content + "END\n"
				} else {
					script += compares.ReplaceAllStringFunc(strings.ReplaceAll(block[2], "\\\n", ""), sooner)
				}
			}
			s := newSandbox(t, nil)
			s.shell(standInTree)
			p := s.startProgram("bash", "-c", script+"[ ! -f mail.txt ] || cat mail.txt")
			p.until("the end", p.hasEnded)
			p.wait(exitDone, shown...)
		})
	}
}

// sooner leaves a comparison enough time for its verdict, if it has one to give.
func sooner(command string) string {
	switch {
	case strings.Contains(command, "survey"):
		return command + " --time 100ms --variant json,delete"
	case strings.Contains(command, "indexed.sql"), strings.Contains(command, "old="):
		return command + " --time 20s --precision 10%"
	}
	return command + " --time 2s"
}
