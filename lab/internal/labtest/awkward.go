package labtest

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
)

//go:embed testdata/awkward
var awkward embed.FS

// Awkward starts a server that preloads the extension in testdata/awkward, and checks that it
// was built and installed whole. It returns a database that has it.
func Awkward(t *testing.T, spec string) (srv cluster.Server, database string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, awkward); err != nil {
		t.Fatal(err)
	}
	dir = filepath.Join(dir, "testdata", "awkward")
	if err := os.Chtimes(dir+"/src/flag.h", time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	preload := cluster.Options{Settings: map[string]string{"shared_preload_libraries": "awkward"}}
	srv = ServerWith(t, spec, preload, dir)
	database = Database(t, srv)
	got, err := Connect(t, srv, database).Value(t.Context(),
		"create extension awkward cascade; select concat_ws(' ', flag(), preloaded(), line) from from_file")
	if want := "42 t from the data file"; got != want || err != nil {
		t.Fatalf("the extension gives %q, %v; want %q", got, err, want)
	}
	if built, _ := filepath.Glob(dir + "/*/*.o"); built != nil {
		t.Errorf("the build wrote %v", built)
	}
	config, err := srv.Client(t.Context(), "pg_config", "", "--sharedir")
	if err != nil {
		t.Fatal(err)
	}
	share, err := config.Output()
	if err != nil {
		t.Fatal(err)
	}
	_, err = srv.Host().ReadFile(t.Context(), strings.TrimSpace(string(share))+"/extension/awkward.data")
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the build wrote into the installation: %v", err)
	}
	return srv, database
}

// Relinks checks that each layout of a server from Awkward moves the extension's code.
func Relinks(t *testing.T, srv cluster.Server, database string) {
	order := []int{2, 3, 1}
	layouts := len(order)
	place := func(layout int) string {
		if err := srv.Restart(t.Context(), layout); err != nil {
			t.Fatal(err)
		}
		conn := Connect(t, srv, database)
		defer conn.Close()
		got, err := conn.Value(t.Context(), "select code_place()")
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	asLinked := place(build.AsLinked)
	noModule := func(string) bool { return false }
	if err := srv.Link(t.Context(), order, noModule, func(string) {}); err != nil {
		t.Fatal(err)
	}
	places := map[string]bool{asLinked: true}
	for layout := 1; layout <= layouts; layout++ {
		places[place(layout)] = true
	}
	info := srv.Info().Extensions[0]
	if len(places) <= layouts || info.Layouts != layouts || place(build.AsLinked) != asLinked {
		t.Errorf("as linked the code is at %s, and in all at %v: %+v", asLinked, places, info)
	}
}
