//go:build slow

package build

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"splab/internal/testenv"
)

// stagedSources have a server, a module, and a client that contains an archive without depending on it,
// as PostgreSQL's do. Each link and each install notes itself in $STEPS.
var stagedSources = map[string]string{
	"Makefile": `include src/Makefile.global
all:
	$(MAKE) -C src/backend postgres module.so client
install:
	@echo install >>"$$STEPS"
	mkdir -p $(prefix)/bin $(prefix)/lib $(prefix)/include
	cp src/backend/postgres src/backend/client $(prefix)/bin
	cp src/backend/module.so $(prefix)/lib
	cp src/config.h $(prefix)/include
`,
	"src/backend/Makefile": `postgres: main.o server.o
	cc $^ -o $@
	@echo $@ >>"$$STEPS"
module.so: module.o
	cc -shared $^ -o $@
	@echo $@ >>"$$STEPS"
client: main.o | libcommon.a
	cc $^ -u common libcommon.a -o $@
libcommon.a: common.o
	ar rcs $@ $^
%.o: %.c
	cc -fPIC -c -o $@ $<
`,
	"src/backend/main.c":   "int main(void) {}",
	"src/backend/server.c": `char server[] = "first";`,
	"src/backend/module.c": `char module[] = "first";`,
	"src/backend/common.c": `char common[] = "first";`,
}

func TestSlowEditsInstallWhatChanged(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Missing(t, "Linux, for whose linker the sample is written")
	}
	f := newFakeTree(t)
	for name, text := range stagedSources {
		f.write(name, text)
	}
	// Each file of each build so far, as it was when that build was new.
	built := sourceTree{}
	install := func() (b *Build, devel string) {
		b = f.install("")
		files, _ := filepath.Glob(b.source.prefix + "/*/*")
		objects, _ := filepath.Glob(b.source.prefix + "/kit/src/backend/*")
		devel, err := develBin(t.Context(), b.source.prefix+"/bin")
		if err == nil {
			err = built.load("", append(files, objects...)...)
		}
		if err != nil {
			t.Fatal(err)
		}
		return b, devel
	}
	_, lastDevel := install()
	const whole = "install module.so postgres"
	for _, c := range []struct {
		file, text, foundIn, steps string
		sameDevel                  bool
	}{
		{"backend/server.c", `char server[] = "edit 1";`, "layouts/1/bin/postgres", "postgres", true},
		{"backend/module.c", `char module[] = "edit 2";`, "lib/module.so", "module.so", true},
		{"backend/server.c", `char server[] = "edit 3";`, "bin/postgres", "postgres", true},
		{"backend/common.c", `char common[] = "edit 4";`, "bin/client", whole, false},
		{"config.h", `"edit 5"`, "include/config.h", whole, false},
		{"backend/module.c", `char module[] = "edit 6";`, "layouts/1/lib/module.so", "module.so", true},
	} {
		f.write("src/"+c.file, c.text)
		_ = os.Remove(f.steps)
		b, devel := install()
		steps := strings.Join(slices.Sorted(slices.Values(f.words(f.steps))), " ")
		if steps != c.steps || (devel == lastDevel) != c.sameDevel {
			t.Errorf("%+v took the steps %q, and has %s after %s", c, steps, devel, lastDevel)
		}
		lastDevel = devel
		if err := b.Link(t.Context(), []int{1}, everyFile, quiet); err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(filepath.Join(b.source.prefix, c.foundIn))
		if !bytes.Contains(data, []byte(strings.Split(c.text, `"`)[1])) {
			t.Errorf("%+v is not in the build", c)
		}
	}

	// The header is written by a build that fails, and the next one finds only a C file edited.
	f.write("src/config.h", "edit 7")
	f.write("src/backend/server.c", "broken")
	if _, err := buildSource(t.Context(), f.dir); !Failed(err) {
		t.Fatalf("the broken file gave %v", err)
	}
	f.write("src/backend/server.c", `char server[] = "mended";`)
	b, _ := install()
	if header, _ := os.ReadFile(b.source.prefix + "/include/config.h"); string(header) != "edit 7" {
		t.Errorf("after a failed build the header has %q", header)
	}
	for file, was := range built {
		if now, _ := os.ReadFile(file); !bytes.Equal(now, was.data) {
			t.Errorf("a later build has changed %s", file)
		}
	}
}
