//go:build slow

package container_test

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// postgresStandIn makes image $1 from this Debian release's PostgreSQL. It has
// those traits of the official image that could trip splab: the user's ids, a
// volume, PGDATA, a locale, a sample configuration that listens everywhere, and
// an entry point (here one that fails).
const postgresStandIn = `
. /etc/os-release
mmdebstrap --variant=apt --include=postgresql --dpkgopt=force-unsafe-io \
	--essential-hook='echo postgres:x:999:999::/var/lib/postgresql:/bin/bash >>"$1/etc/passwd"
		echo postgres:x:999: >>"$1/etc/group"
		mkdir -p "$1/etc/postgresql-common/createcluster.d"
		echo "create_main_cluster = false" >"$1/etc/postgresql-common/createcluster.d/none.conf"' \
	--customize-hook='echo "listen_addresses = '\''*'\''" |
		tee -a "$1"/usr/share/postgresql/*/postgresql.conf.sample' \
	"$VERSION_CODENAME" postgres.tar
docker import -c 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
	-c 'ENV LANG=en_US.utf8 PGDATA=/var/lib/postgresql/docker' -c 'VOLUME /var/lib/postgresql' \
	-c "LABEL splab.test=$1" -c 'EXPOSE 5432' -c 'ENTRYPOINT ["false"]' \
	-c 'CMD ["postgres"]' postgres.tar "$1"
rm postgres.tar`

// goStandIn makes image $1 from this machine's Go and a shell. Modules come
// from where this machine gets them.
const goStandIn = `
mkdir -p go/usr/local go/tmp go/etc/ssl/certs && cd go
ln -s "$(go env GOROOT)" usr/local/go
cp /etc/ssl/certs/ca-certificates.crt etc/ssl/certs
tar --create --dereference --exclude=testdata --exclude='*_test.go' --exclude=go/test . \
	-C / bin/sh $(ldd /bin/sh | grep -o '/[^ ]*' | cut -c2-) |
	docker import -c "ENV PATH=/usr/local/go/bin HOME=/tmp GOPROXY=$(go env GOPROXY)" \
		-c "LABEL splab.test=$1" - "$1"`

// standIn returns the image that variable names, else makes one with script.
func standIn(variable, tool, script string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		if _, err := engine(); err != nil {
			return "", err
		}
		if image := os.Getenv(variable); image != "" {
			return image, nil
		}
		if _, err := exec.LookPath(tool); err != nil {
			return "", missing{
				errors.New(tool + ", to make a stand-in image; or name a real one in " + variable),
			}
		}
		image := testImageName()
		teardown = append(teardown, func() { _, _ = shell(removeStandIn, image) })
		_, err := shell(script, image)
		return image, err
	})
}

// removeStandIn removes image $1 and those built on it, which inherit its label.
const removeStandIn = `docker image prune --all --force --filter "label=splab.test=$1"`

var (
	postgresImage = standIn("SPLAB_POSTGRES_IMAGE", "mmdebstrap", postgresStandIn)
	goImage       = standIn("SPLAB_GO_IMAGE", "ldd", goStandIn)
)

func testImageName() string { return "splab-test-" + strings.ToLower(rand.Text()[:8]) }

// imageFrom builds an image of base and more steps, until the test ends.
func imageFrom(t *testing.T, base, steps string) string {
	t.Helper()
	image := testImageName()
	need(t, func() (string, error) {
		return shell(`printf 'FROM %s\nLABEL splab.test=%s\n%s\n' "$2" "$1" "$3" | docker build --tag "$1" -`,
			image, base, steps)
	})
	t.Cleanup(func() { _, _ = shell(removeStandIn, image) })
	return image
}
