package cluster_test

import (
	"bytes"
	"errors"
	"os"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/fault"
	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/host"
)

func TestAnExtensionIsBuiltAgainOnlyWhenItsInputsChange(t *testing.T) {
	labtest.Need(t, "local")
	bin, err := build.FindLocal(t.Context(), "")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(err)
	elsewhere, err := os.MkdirTemp("/tmp", "headers-") // which the server's user can enter
	check(err)
	t.Cleanup(func() { check(os.RemoveAll(elsewhere)) })
	check(os.Chmod(elsewhere, 0o755))
	dir := t.TempDir()
	makefile := "MODULES = m\nPG_CPPFLAGS = -I" + elsewhere + "\ninclude $(shell pg_config --pgxs)\n"
	check(os.WriteFile(dir+"/Makefile", []byte(makefile), 0o644))
	check(os.WriteFile(dir+"/m.c", []byte("#include <v.h>\nconst char m[] = V;\n"), 0o644))

	for _, step := range []struct {
		value  string
		builds bool
	}{{"first value", true}, {"first value", false}, {"second value", true}, {"second value", false}} {
		check(os.WriteFile(elsewhere+"/v.h", []byte(`#define V "`+step.value+`"`), 0o644))
		check(os.Chtimes(dir+"/m.c", time.Now(), time.Now()))
		revisions, err := build.PinExtensions(t.Context(), []string{dir})
		check(err)
		h, err := host.NewLocal(t.Context(), bin+"/postgres", nil)
		check(err)
		t.Cleanup(func() { check(h.Close()) })
		toolchain, err := build.FindToolchain(t.Context(), h, bin, record.Server{})
		if _, lacking := errors.AsType[*fault.Fixable](err); lacking {
			testenv.Missing(t, err.Error())
		}
		check(err)
		built := false
		compiled, err := toolchain.Compile(t.Context(), revisions[0].Extensions[0],
			func(string) { built = true })
		check(err)
		if has := bytes.Contains(compiled.Library(), []byte(step.value)); !has || built != step.builds {
			t.Errorf("%+v: it was built: %v, and has the value: %v", step, built, has)
		}
	}
}

// brokenServer has one extension, which did not compile.
type brokenServer struct{ cluster.Server }

func (brokenServer) Build() *build.Build {
	return &build.Build{Extensions: []build.Extension{{Name: "x"}}}
}

func (brokenServer) Extension(string) error {
	return &build.ExtensionError{Summary: "x did not compile", Details: "x.c:1: error"}
}

func TestAFailedExtensionIsToldInFull(t *testing.T) {
	got := cluster.ExtensionFailures(brokenServer{})
	if len(got) != 1 || got[0].Code != record.ExtensionFailed ||
		got[0].Text != "x did not compile: x.c:1: error" {
		t.Errorf("got %v", got)
	}
}
