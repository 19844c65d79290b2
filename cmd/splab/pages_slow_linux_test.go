//go:build slow

package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	// A block whose first line is a comment with a file's name is that file.
	exampleFile = regexp.MustCompile("(?s)```(?:sql|toml)\n(?:--|#) (\\S+)\n(.*?)```")
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// splabLine is a line that runs splab, without its comment.
	splabLine   = regexp.MustCompile(`(?m)^((?:.* \| )?splab .*?)(?: +#.*)?$`)
	measures    = regexp.MustCompile(`^splab (compare(?: (\S+))?|learn \S+|bisect)`)
	clientsFlag = regexp.MustCompile(` --clients \S+`)
	timeFlag    = regexp.MustCompile(` --time \S+`)
)

// page is one of the manual's.
type page struct {
	files    map[string]string
	commands []string
}

func readPage(t *testing.T, path string) page {
	text, err := os.ReadFile("../../" + path)
	check(t, err)
	p := page{files: map[string]string{}}
	for _, m := range exampleFile.FindAllStringSubmatch(string(text), -1) {
		p.files[m[1]] = m[2]
	}
	for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
		for _, m := range splabLine.FindAllStringSubmatch(block[1], -1) {
			p.commands = append(p.commands, m[1])
		}
	}
	return p
}

// smallData gives the parameters that make each built-in experiment small.
var smallData = map[string][]string{
	"norm":         {"rows=5000"},
	"call":         {"iterations=200", "function_calls=2000", "commit_every=100"},
	"simple-query": {"accounts=1000", "lookups=50", "statements=500"},
	"ctas":         {"rows=4000"},
	"relsize":      {"partitions=16"},
}

// scaledDown gives a command a short budget and little data, and changes nothing else.
func scaledDown(command string) string {
	m := measures.FindStringSubmatch(command)
	if m == nil {
		return command
	}
	experiment := m[2]
	if m[1] == "compare" || strings.HasPrefix(experiment, "-") {
		experiment = "norm"
	}
	command, redirection, redirected := strings.Cut(timeFlag.ReplaceAllString(command, ""), " >")
	command = clientsFlag.ReplaceAllString(command, " --clients 2")
	for _, set := range smallData[experiment] {
		name, _, _ := strings.Cut(set, "=")
		command = regexp.MustCompile(` --set `+name+`=\S+`).ReplaceAllString(command, "") + " --set " + set
	}
	if experiment == "survey" {
		command += " --variant json,delete"
	}
	command += " --time 100ms"
	if redirected {
		command += " >" + redirection
	}
	return command
}

// undecided matches the error of a gate that lacked only the time to judge every result.
var undecided = regexp.MustCompile(
	`cannot judge this run:(\s+\S+ (may be up to|is .* link layout) .*)+\s*\z`)

// runExample runs a command of the manual, which must do all that it says.
func (s *sandbox) runExample(command string) {
	p := s.startProgram("sh", "-c", scaledDown(command))
	p.until("the end", p.hasEnded)
	code := exitDone
	if strings.Contains(p.output.String(), "splab: --fail-if-slower 2%") {
		code = exitSlower
	} else if undecided.MatchString(p.output.String()) {
		code = exitFailed
	}
	p.wait(code)
	if strings.HasPrefix(command, "splab compare survey") {
		p.wait(code, "Workloads")
	} else if strings.HasPrefix(command, "splab compare") {
		p.wait(code, "Time per", "To look deeper", "--by ")
	}
	for _, fault := range []string{"answers differ", "data differs", "no profile", "does not build"} {
		if strings.Contains(p.output.String(), fault) {
			s.t.Errorf("the output has %q:\n%s", fault, p.output)
		}
	}
}
