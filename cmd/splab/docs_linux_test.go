package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	// A block whose first line is a comment with a file's name is that file.
	exampleFile    = regexp.MustCompile("(?s)```(?:sql|toml)\n(?:--|#) (\\S+)\n(.*?)```")
	exampleCommand = regexp.MustCompile(`(?m)^splab (compare .*)$`)
)

func TestExperimentsPage(t *testing.T) {
	page, err := os.ReadFile("../../docs/experiments.md")
	check(t, err)
	files := map[string]string{}
	for _, m := range exampleFile.FindAllStringSubmatch(string(page), -1) {
		files[m[1]] = m[2]
	}
	commands := exampleCommand.FindAllStringSubmatch(string(page), -1)
	if len(files) == 0 || len(commands) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, m := range commands {
		t.Run(m[1], func(t *testing.T) {
			t.Parallel()
			p := newSandbox(t, files).start(append(strings.Fields(m[1]), "--pg", "local", "--time", "100ms", "--profile", "off")...)
			p.until("the end", p.hasEnded)
			code := exitDone
			if strings.Contains(p.output.String(), "splab: --fail-if-slower 2%") {
				code = exitSlower
			}
			p.wait(code, "Time per")
			if strings.Contains(p.output.String(), "answers differ") {
				t.Errorf("the example's answers differ:\n%s", p.output)
			}
		})
	}
}
