//go:build slow

package exttest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"splab/internal/testenv"
	"splab/lab/internal/cache"
	"splab/lab/internal/labtest"
	"splab/lab/internal/server/build"
)

// conda's builds cannot be moved, so each version gets an installation of its
// own to install into. Only the downloads are shared with splab's cache.
func TestSlowEveryVersion(t *testing.T) {
	tool, err := build.CondaTool()
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	shared, err := cache.Dir()
	must(t, err)
	t.Setenv("MAMBA_ROOT_PREFIX", filepath.Join(shared, "conda", "root"))
	t.Setenv("CONDA_PKGS_DIRS", filepath.Join(shared, "conda", "root", "pkgs"))
	t.Setenv("CONDA_REGISTER_ENVS", "false")
	t.Setenv("MAMBA_REGISTER_ENVS", "false")

	for major := 12; major <= 18; major++ {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			root := openTempDir(t)
			unlock, err := cache.Lock(t.Context(), "conda", "root")
			must(t, err)
			defer unlock() // should the installation fail
			run(t, "", tool, "create", "--yes", "--quiet", "--prefix", root+"/env",
				"--override-channels", "--channel", "conda-forge", fmt.Sprint("postgresql=", major))
			unlock()
			t.Setenv("SPLAB_CACHE", root)
			bin := root + "/env/bin"
			if got := config(t, bin, "--sharedir"); !strings.Contains(got, root) {
				t.Fatalf("make install would write to %s", got)
			}

			b := newCheckout(t, bin)
			b.install(t)
			srv := labtest.Server(t, bin)
			b.installcheck(t, srv)
			sessions(t, srv)
		})
	}
}
