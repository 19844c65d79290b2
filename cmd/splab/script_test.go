package main

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"splab": main})
}

var passedOn = regexp.MustCompile(
	`(?i)^(HOME|SPLAB_CACHE|XDG_CACHE_HOME|\w+_PROXY|SSL_CERT_\w+|\w+_CA_BUNDLE|CONDA\w+|MAMBA\w+)$`)

// TestScripts runs the user stories in testdata/script, one a file.
func TestScripts(t *testing.T) { runScripts(t, "script") }

func runScripts(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir:                 "../../testdata/" + dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Values[skipKey{}] = env.T()
			// Scripts share the usual cache, and may be the first to download a server into it.
			for _, variable := range os.Environ() {
				if name, value, _ := strings.Cut(variable, "="); passedOn.MatchString(name) {
					env.Setenv(name, value)
				}
			}
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "ci" {
				return false, errors.New("unknown condition " + name)
			}
			return os.Getenv("CI") != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "need": need},
	})
}

// status CODE PROGRAM ARGS... runs a program, which must exit with that code.
func status(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

// need PROGRAM... skips the script without those programs. In CI that is a failure.
func need(ts *testscript.TestScript, _ bool, programs []string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			ts.Fatalf("missing in CI: %s", program)
		} else if err != nil {
			ts.Value(skipKey{}).(testscript.T).Skip("missing: " + program)
		}
	}
}

type skipKey struct{}
