//go:build slow

package container_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
)

func start(t testing.TB, image string, opts cluster.Options) (cluster.Server, error) {
	t.Helper()
	spec, err := build.Parse("docker:" + image)
	if err != nil {
		t.Fatal(err)
	}
	srv, err := cluster.StartSpec(t.Context(), spec, opts)
	if err == nil {
		t.Cleanup(func() { _ = srv.Close() })
	}
	return srv, err
}

// containersOf lists the containers, running or not, that descend from image.
func containersOf(t testing.TB, image string) []string {
	t.Helper()
	return strings.Fields(docker(t, "ps", "--all", "--format", "{{.Names}}", "--filter",
		"label=splab.base="+image))
}

type inspection struct {
	HostConfig struct {
		Privileged           bool
		NetworkMode, PidMode string
		CapAdd, Binds        []string
		PortBindings         map[string]json.RawMessage
	}
	Mounts []struct{ Type, Name string }
}

func inspect(t *testing.T, image string) inspection {
	t.Helper()
	names := containersOf(t, image)
	if len(names) != 1 {
		t.Fatalf("containers = %q, want one", names)
	}
	var got []inspection
	if err := json.Unmarshal([]byte(docker(t, "container", "inspect", names[0])), &got); err != nil {
		t.Fatal(err)
	}
	return got[0]
}

func TestSlowContainerServer(t *testing.T) {
	image := need(t, postgresImage)
	srv, err := start(t, image, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := cluster.MissingExtension(srv); err != nil {
		t.Fatal(err)
	}
	database := labtest.Database(t, srv)
	conn := labtest.Connect(t, srv, database)
	for _, step := range [][2]string{
		{"create table t as select x::float8 from unnest('{3,4}'::int[]) x; select spi_norm('t', 'x')", "5"},
		{"show listen_addresses", ""},
		{
			"select count(*) from pg_available_extensions where name in ('plperl', 'plpython3u', 'pltcl', " +
				"'pllua')", "4",
		},
	} {
		if got, err := conn.Value(t.Context(), step[0]); got != step[1] || err != nil {
			t.Errorf("%s = %q, %v; want %q", step[0], got, err, step[1])
		}
	}

	host := srv.Host()
	symbols := host.Command(t.Context(), "sh", "-c",
		`dpkg-query -W 'postgresql-*-dbgsym' | grep '	.'`).Run() == nil
	warned := strings.Contains(fmt.Sprint(srv.Diagnostics()), "dbgsym could not be installed")
	if symbols == warned {
		t.Errorf("debug symbols installed: %v, but warnings = %v", symbols, srv.Diagnostics())
	}
	if maps, err := host.ReadFile(t.Context(), "/proc/"+strconv.Itoa(conn.PID())+
		"/maps"); !strings.Contains(string(maps), "spi_test.so") {
		t.Errorf("the backend's maps lack the extension: %v", err)
	}
	if _, err := host.ReadFile(t.Context(), "/no such file"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading a missing file: %v", err)
	}

	t.Run("relay", func(t *testing.T) { testRelay(t, srv, database) })
	t.Run("counts", func(t *testing.T) { testCounts(t, srv, database) })

	if err := srv.Restart(t.Context(), build.AsLinked); err != nil {
		t.Fatal(err)
	}
	norm, err := labtest.Connect(t, srv, database).Value(t.Context(), "select core_norm('t', 'x')")
	if norm != "5" {
		t.Errorf("after a restart the norm is %q, %v", norm, err)
	}

	got := inspect(t, image)
	c := got.HostConfig
	if c.Privileged || c.NetworkMode != "none" || c.PidMode != "" ||
		len(c.CapAdd)+len(c.Binds)+len(c.PortBindings) > 0 {
		t.Errorf("the container has more than it needs: %+v", c)
	}
	if err := srv.Close(); err != nil {
		t.Error(err)
	}
	if left := containersOf(t, image); len(left) > 0 {
		t.Errorf("containers left: %q", left)
	}
	volumes := docker(t, "volume", "ls", "--quiet")
	for _, mount := range got.Mounts {
		if mount.Type != "volume" || strings.Contains(volumes, mount.Name) {
			t.Errorf("mount %+v was shared or is left", mount)
		}
	}
}

func TestSlowPerfInContainer(t *testing.T) {
	srv, err := start(t, need(t, postgresImage), cluster.Options{Perf: true})
	if err != nil {
		t.Fatal(err)
	}
	database := labtest.Database(t, srv)
	_, err = profiler.New(t.Context(), "perf", srv, labtest.Opener(srv, database, "select 1"))
	if err != nil {
		t.Error(err)
	}
	status, err := srv.Host().ReadFile(t.Context(),
		"/proc/"+strconv.Itoa(labtest.Connect(t, srv, database).PID())+"/status")
	if !strings.Contains(string(status), "CapEff:\t0000000000000000") {
		t.Errorf("the backend has capabilities: %s%v", status, err)
	}
}

func TestSlowUnusableImages(t *testing.T) {
	base := need(t, postgresImage)
	registry := httptest.NewServer(http.NotFoundHandler())
	defer registry.Close()
	for name, test := range map[string]struct{ image, want string }{
		"alpine": {
			imageFrom(t, base, "RUN touch /etc/alpine-release"), "is based on Alpine; splab needs",
		},
		"no apt":      {imageFrom(t, base, "RUN rm /usr/bin/apt-get"), "is not based on Debian or Ubuntu"},
		"no server":   {imageFrom(t, base, "RUN rm -r /usr/lib/postgresql"), "has no PostgreSQL"},
		"no shell":    {imageFrom(t, base, "RUN rm /bin/sh"), "cannot run /bin/sh"},
		"no packages": {imageFrom(t, base, "RUN rm -rf /etc/apt/sources.list*"), "apt could not install gcc"},
		"no headers": {imageFrom(t, base, `RUN printf '#!/bin/sh\n[ $1 != download ]' >/usr/bin/apt-get`),
			"do not offer postgresql-server-dev-"},
		"no image": {registry.Listener.Addr().String() + "/absent", "cannot pull"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := start(t, test.image, cluster.Options{})
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("error = %v, want one with %q", err, test.want)
			}
			if left := docker(t, "ps", "--all", "--quiet", "--filter", "ancestor="+base); left != "" {
				t.Errorf("containers left: %q", left)
			}
		})
	}
}

// The mock of apt has the headers only in the archive of the image's own source.
func TestSlowOldHeadersComeFromTheArchive(t *testing.T) {
	const mocks = `
echo 'deb [ signed-by=/key.gpg ] http://apt.example.invalid/pub/repos/apt/ bookworm-pgdg main 15' \
	>/etc/apt/sources.list.d/pgdg.list
cat >/usr/bin/apt-get <<'END'
#!/bin/sh
url=https://apt-archive.example.invalid/pub/repos/apt/
archive="deb [ signed-by=/key.gpg ] $url bookworm-pgdg-archive main"
[ "$1" != download ] || { grep -qxF "$archive" /etc/apt/sources.list.d/* && touch headers.deb; }
END
printf '#!/bin/sh\necho unpacked "$2"' >/usr/bin/dpkg-deb
`
	install, err := os.ReadFile("image/install.sh")
	if err != nil {
		t.Fatal(err)
	}
	out := docker(t, "run", "--rm", "--network", "none", "--entrypoint", "sh", need(t, postgresImage), "-c",
		mocks+string(install))
	if !strings.Contains(out, "/headers.deb") {
		t.Errorf("the headers were not unpacked:\n%s", out)
	}
}
