// Package shell turns words into a shell's command line, and back.
package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Join quotes the words that need it. The first must not look like an assignment.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		// The library would quote all of rows=1000, in case it began a command.
		parts := strings.Split(word, "=")
		for j, part := range parts {
			if part != "" || word == "" {
				// Only a NUL fails, which no argument can hold. Control characters
				// become $'...', which POSIX has had since 2024.
				parts[j], _ = syntax.Quote(part, syntax.LangBash)
			}
		}
		quoted[i] = strings.Join(parts, "=")
	}
	return strings.Join(quoted, " ")
}

// Split reads words as a shell would. It runs nothing and looks at no file, and
// a variable is an error, as there is none to give it a value.
func Split(line string) ([]string, error) {
	var words []*syntax.Word
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil {
			return nil, err
		}
		words = append(words, word)
	}
	return expand.Fields(&expand.Config{NoUnset: true}, words...)
}
