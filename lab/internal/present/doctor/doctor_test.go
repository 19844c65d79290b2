package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/labtest"
	"splab/lab/internal/present/doc/plain"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

// checksOf returns each check under "section/name", the first of that name.
func checksOf(t *testing.T, servers ...string) (map[string]Check, error) {
	t.Helper()
	specs, err := build.ParseAll(servers)
	if err != nil {
		t.Fatal(err)
	}
	checks := map[string]Check{}
	err = examine(t.Context(), specs, Options{}, func(s Section) {
		t.Log("\n" + text(t, s))
		for _, check := range slices.Backward(s.Checks) {
			checks[s.Title+"/"+check.Name] = check
		}
	})
	return checks, err
}

func text(t *testing.T, s Section) string {
	t.Helper()
	var out strings.Builder
	if err := plain.Text(&out, s.doc(), plain.Terminal{Width: width}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantStates(t *testing.T, checks map[string]Check, want map[string]State) {
	t.Helper()
	for name, state := range want {
		if got, ok := checks[name]; !ok || got.State != state {
			t.Errorf("%s = %+v, want state %d", name, got, state)
		}
	}
}

func TestDefaultsDownloadNothing(t *testing.T) {
	labtest.Need(t, "local")
	labtest.Need(t, "conda:18")
	// The cache is empty, but shares the extension's builds to save time.
	fresh := t.TempDir()
	if shared, err := cache.Dir(); err == nil &&
		os.MkdirAll(filepath.Join(shared, "extension"), 0o755) == nil {
		_ = os.Symlink(filepath.Join(shared, "extension"), filepath.Join(fresh, "extension"))
	}
	t.Setenv("SPLAB_CACHE", fresh)
	t.Setenv("DOCKER_CONTEXT", "")
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(fresh, "none"))
	checks, err := checksOf(t)
	if err != nil {
		t.Error(err)
	}
	wantStates(t, checks, map[string]State{
		"local/server": Works, "local/languages": Works, "docker:18/engine": Broken,
		"conda:18/installer": Works, "conda:18/server": Untried, "this machine/C compiler": Works,
	})
	for name, check := range checks {
		if check.State == Broken && check.Fix == "" {
			t.Errorf("%s has no fix: %+v", name, check)
		}
	}
	if _, err := os.Stat(filepath.Join(fresh, "conda")); err == nil {
		t.Error("conda's server was downloaded unasked")
	}
}

func TestNamedServers(t *testing.T) {
	labtest.Need(t, "conda:18")
	absent := filepath.Join(t.TempDir(), "absent")
	checks, err := checksOf(t, "conda:18", "gone="+absent)
	if err == nil || err.Error() != "cannot use gone" {
		t.Errorf("error = %v", err)
	}
	wantStates(t, checks, map[string]State{
		"conda:18/server": Works, "conda:18/extension": Works, "conda:18/self sampler": Works,
		"conda:18/server symbols": Works, "gone/server": Broken,
	})
	if got := checks["conda:18/languages"].Detail; got != "PL/pgSQL" {
		t.Errorf("conda's languages are %q, want PL/pgSQL alone", got)
	}
}

func TestMissingTools(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, check := range tryTools(t.Context()).Checks {
		if check.State != Gap || !strings.Contains(check.Fix, "install") {
			t.Errorf("with no tools: %+v", check)
		}
	}
}

func TestFixIsSetApart(t *testing.T) {
	wrapped := fmt.Errorf("%w; or do without", fault.Install("no headers", "x-15"))
	for err, want := range map[error][2]string{
		wrapped: {"no headers", "sudo apt-get install x-15"},
		errors.New("a name that ends in: sudo x"): {"a name that ends in: sudo x", ""},
	} {
		if got := failed("x", Gap, err); got.Detail != want[0] || got.Fix != want[1] {
			t.Errorf("%q gives %+v, want %q", err, got, want)
		}
	}
}

func TestFixesFollowThePackaging(t *testing.T) {
	debs := []string{languages[2].deb, languages[4].deb}
	rpms := []string{languages[2].rpm, languages[4].rpm}
	for _, test := range []struct {
		kind                            record.ServerKind
		bin, banner, languages, symbols string
	}{
		{record.Local, "/usr/lib/postgresql/17/bin", "PostgreSQL 17.6 (Debian 17.6-1.pgdg13+1)",
			"sudo apt-get install postgresql-plpython3-17 postgresql-17-pllua",
			"sudo apt-get install postgresql-17-dbgsym"},
		{
			record.Local, "/usr/pgsql-17/bin", "", "sudo dnf install postgresql17-plpython3",
			"sudo dnf debuginfo-install postgresql17-server",
		},
		// Nothing installed on this machine would reach the container.
		{
			record.Docker, "/usr/lib/postgresql/17/bin", "(Debian 17.6-1.pgdg13+1)", "splab clean",
			"splab compare --pg conda:17",
		},
	} {
		p := packagingOf(record.Server{Kind: test.kind, VersionNum: 170006}, test.bin, test.banner)
		command := func(fix string) string { return strings.TrimSpace(strings.Split(fix, "#")[0]) }
		got := [2]string{command(p.languageFix(debs, rpms)), command(p.serverSymbolsFix())}
		if got != [2]string{test.languages, test.symbols} {
			t.Errorf("%s %s: fixes = %q", test.kind, test.bin, got)
		}
	}
}

func TestText(t *testing.T) {
	section := Section{Title: "local", Checks: []Check{
		{Name: "server", Detail: "answers"},
		{"languages", Gap, strings.Repeat("word ", 13), "sudo apt-get install " + strings.Repeat("p", 60)},
	}}
	want := `local
  ok    server          answers
  gap   languages       word word word word word word word word word word word
                        word word
                   fix: sudo apt-get install ` + strings.Repeat("p", 60) + "\n"
	if got := text(t, section); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
