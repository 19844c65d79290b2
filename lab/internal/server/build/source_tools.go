package build

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/process"
	"splab/lab/internal/shell"
)

// buildTools is all that decides a build besides its sources.
type buildTools struct {
	configure []string // arguments, less the prefix
	env       []string
	identity  string // changes when a build made with them would
}

// strayVariables would reach PostgreSQL's makefiles from the user's shell, or
// from a make that runs splab, and change a build without changing its key.
var strayVariables = []string{"CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDFLAGS_EX", "LDFLAGS_SL", "LIBS",
	"COPT", "CUSTOM_COPT", "PROFILE", "CONFIG_SITE", "DESTDIR", "VPATH", "PGXS", "USE_PGXS",
	"MAKEFLAGS", "GNUMAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEFILES", "MAKEOVERRIDES"}

var installDir = regexp.MustCompile(`^--?(?:[a-z]*dir|(?:exec[-_])?prefix)(?:=|$)`)

func findBuildTools(ctx context.Context) (buildTools, error) {
	compiler := os.Getenv("CC")
	if _, err := exec.LookPath("gcc"); err == nil {
		compiler = cmp.Or(compiler, "gcc") // as configure chooses
	}
	cc := append(strings.Fields(compiler), "--version")
	if len(cc) == 1 {
		cc = []string{"cc", "--version"}
	}
	missing := slices.DeleteFunc([]string{"git", "make", cc[0], "bison", "flex", "perl"},
		func(program string) bool {
			_, err := exec.LookPath(program)
			return err == nil
		})
	if len(missing) > 0 {
		return buildTools{}, fault.Install("building PostgreSQL needs "+strings.Join(missing, ", "),
			"git make gcc libc6-dev bison flex perl")
	}
	version, err := process.Combined(ctx, exec.CommandContext(ctx, cc[0], cc[1:]...))
	if err != nil {
		return buildTools{}, fmt.Errorf("the compiler %s does not run: %w", cc[0], err)
	}
	// -g1 gives names and line numbers, and builds much faster than -g. The
	// libraries that are left out play no part in a query under the C locale.
	t := buildTools{configure: []string{"--enable-depend", "--disable-cassert",
		"--without-icu", "--without-readline", "--without-zlib", "CFLAGS=-O2 -g1"}}
	// GCC 15 defaults to C23, which sources older than 17.3 are not. The option
	// goes with the compiler, so that other CFLAGS keep it and can override it.
	if !strings.Contains(compiler, "-std=") {
		t.configure = append(t.configure, "CC="+cmp.Or(compiler, "cc")+" -std=gnu17")
	}
	more, err := shell.Split(os.Getenv("SPLAB_CONFIGURE"))
	if err != nil {
		return t, fault.Inputf("SPLAB_CONFIGURE cannot be read (%v); quote its options as for a shell, "+
			"with any $ in single quotes", err)
	}
	for _, word := range more {
		if installDir.MatchString(word) {
			return t, fault.Inputf("SPLAB_CONFIGURE has %s, but splab installs only into its cache; "+
				"leave it out", word)
		}
		t.configure = append(t.configure, word)
	}
	t.env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains(strayVariables, name)
	})
	t.env = append(t.env, "LC_ALL=C")
	t.identity = cache.Key(append([]string{runtime.GOOS, runtime.GOARCH, compiler, firstLine(version)},
		t.configure...)...)
	return t, nil
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// errorLine matches how compilers, linkers, bison, configure, make and git complain.
var errorLine = regexp.MustCompile(
	`(?i)(^|: )(fatal )?error[: ]|undefined (reference|symbols)|multiple definition|\*\*\* `)

// firstErrors returns a log's first complaints and the lines that follow each,
// since parallel jobs bury them. Failing that, it returns the log's end.
func firstErrors(log string) string {
	const most, following = 20, 8
	var lines []string
	var previous string
	wanted := 0
	for line := range strings.Lines(log) {
		if isCompilation([]byte(line)) || strings.Contains(line, "ing directory '") {
			wanted = 0
		} else if errorLine.MatchString(line) {
			wanted = 1 + following
			if lines == nil && strings.Contains(line, "*** ") { // what failed has said why in its own way
				lines = append(lines, previous)
			}
		}
		previous = line
		if wanted > 0 && len(lines) < most {
			lines = append(lines, line)
			wanted--
		}
	}
	if len(lines) == 0 {
		return process.LastLines(log, most)
	}
	return process.LastLines(strings.Join(lines, ""), most)
}

// isCompilation reports whether a line of make's output is a compiler's command.
func isCompilation(line []byte) bool {
	return bytes.Contains(line, []byte(" -c ")) && bytes.Contains(line, []byte(" -o "))
}
