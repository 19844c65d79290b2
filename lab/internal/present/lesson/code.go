package lesson

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"splab/extension"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/shell"
)

// code quotes a file of the extension, or the lesson's "experiment", from the
// one line that contains from to the next that contains to.
func (s *session) code(file, from, to string) (string, error) {
	text := s.lesson.Experiment
	language := "sql"
	heading := ""
	if file != "experiment" {
		data, err := fs.ReadFile(extension.Sources, file)
		if err != nil {
			return "", err
		}
		text = string(data)
		language = strings.TrimPrefix(path.Ext(file), ".")
	}

	lines := strings.Split(text, "\n")
	containing := func(part string) func(string) bool {
		return func(line string) bool { return strings.Contains(line, part) }
	}
	first := slices.IndexFunc(lines, containing(from))
	if first < 0 || slices.ContainsFunc(lines[first+1:], containing(from)) {
		return "", fmt.Errorf("%q must be on exactly one line of %s", from, file)
	}
	length := slices.IndexFunc(lines[first:], containing(to)) + 1
	if length == 0 {
		return "", fmt.Errorf("%q is not after %q in %s", to, from, file)
	}
	excerpt := dedent(lines[first : first+length])

	if language == "c" {
		heading = fmt.Sprintf("/* extension/%s:%d */\n", file, first+1)
	} else if m := sqlKey.FindStringSubmatch(excerpt); m != nil {
		excerpt = m[1]
	}
	return s.embed(doc.Listing{Language: language, Code: heading + excerpt}), nil
}

// sqlKey matches a variant's one-line SQL, to show it without its TOML.
var sqlKey = regexp.MustCompile(`^sql = "([^\\\n]*)"$`)

// dedent joins lines without the indent that they share. PostgreSQL's C has
// tab stops every four columns.
func dedent(lines []string) string {
	expanded := make([]string, len(lines))
	indent := -1
	for i, line := range lines {
		for j, part := range strings.Split(line, "\t") {
			if j > 0 {
				expanded[i] += strings.Repeat(" ", 4-len(expanded[i])%4)
			}
			expanded[i] += part
		}
		text := strings.TrimLeft(expanded[i], " ")
		if text != "" && (indent < 0 || len(expanded[i])-len(text) < indent) {
			indent = len(expanded[i]) - len(text)
		}
	}
	for i, line := range expanded {
		expanded[i] = line[min(max(indent, 0), len(line)):]
	}
	return strings.Join(expanded, "\n")
}

// try gives the command that runs the lesson's experiment again with flags. It
// keeps the reader's server unless flags choose one.
func (s *session) try(flags string) (string, error) {
	if _, err := s.run(); err != nil {
		return "", err
	}
	words := []string{"splab", "compare", s.measured.Experiment}
	if !slices.Contains(strings.Fields(flags), "--pg") {
		words = append(words, "--pg", s.measured.Server)
	}
	return s.embed(doc.Listing{Language: "sh", Code: shell.Join(words...) + " \\\n    " + flags}), nil
}
