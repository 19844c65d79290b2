package story

import (
	"path/filepath"
	"regexp"
	"strings"

	"splab/lab/internal/record"
	"splab/lab/internal/shell"
)

// A packaged build's flags run to dozens of lines, nearly all of them about
// warnings and directories. These patterns tell what can bear on speed.
var (
	idleFlag      = regexp.MustCompile(`^(-W[^lp]|-Wpointer|-Wlogical|-[IL]|-isystem$)|/`)
	featureOption = regexp.MustCompile(`^(--(enable|disable|with|without)-[^/]*$|-D|(CPP|LD)FLAGS=|COPT=)`)
)

// compilerFlags leaves warnings and paths out of CFLAGS.
func compilerFlags(flags string) string {
	var kept []string
	for _, flag := range strings.Fields(flags) {
		if !idleFlag.MatchString(flag) {
			kept = append(kept, flag)
		}
	}
	return strings.Join(kept, " ")
}

// configureOptions keeps the options that choose features or flags, and drops
// those that choose directories and tools. CFLAGS has a line of its own.
func configureOptions(options string) string {
	var kept []string
	words, err := shell.Split(options)
	if err != nil {
		return options
	}
	for _, word := range words {
		if !featureOption.MatchString(word) {
			continue
		}
		if name, value, found := strings.Cut(word, "="); found && strings.Contains(value, " ") {
			word = shell.Join(name + "=" + compilerFlags(value))
		}
		kept = append(kept, word)
	}
	return strings.Join(kept, " ")
}

func revision(commit string, modified bool) string {
	if modified {
		return join(" + ", commit, "uncommitted changes")
	}
	return commit
}

// source says what a server was built from, with its commit written as given.
func source(s record.Server, commit string) string {
	parts := []string{revision(commit, s.Modified)}
	for _, patch := range s.Patches {
		parts = append(parts, filepath.Base(patch))
	}
	return join(" + ", parts...)
}
