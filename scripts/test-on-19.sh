#!/bin/sh
# Runs the tests of the local server on Debian's package of PostgreSQL 19.
#
# The package needs a newer libc than a stable Debian has, so it is installed in
# a root of Debian unstable, and the test programs are run in that.
set -eu
cd "$(dirname "$0")/.."
GO=${GO:-go}
root=/var/cache/splab/test/root-19 # in root's cache, where its `splab clean` removes it

# As go test's -exec, and as root: runs a test program in mounts that end with it.
if [ "${1:-}" = enter ]; then
	dir=$2 program=$3
	shift 3
	mount --rbind /dev "$root/dev"
	mount --rbind /sys "$root/sys"
	mount --rbind /proc "$root/proc"
	mount --bind "$PWD" "$root/srv"
	mount --bind "${program%/*}" "$root/opt"
	exec chroot "$root" env -i -C "/srv${dir#"$PWD"}" PATH=/usr/bin:/usr/sbin CI="${CI:-}" "/opt/${program##*/}" "$@"
fi

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
for program in mmdebstrap $sudo; do
	if ! command -v "$program" >/dev/null; then
		echo "missing: $program, so the tests on PostgreSQL 19 are skipped" >&2
		[ -z "${CI:-}" ]
		exit
	fi
done

# A release candidate is in experimental, and a release in unstable. The headers'
# package would bring clang and LLVM, so it is only unpacked.
install='
export DEBIAN_FRONTEND=noninteractive
sed -n "s/ sid main/ experimental main/p" /etc/apt/sources.list >/etc/apt/sources.list.d/experimental.list
printf "Package: src:postgresql-19\nPin: release *\nPin-Priority: 500\n" >/etc/apt/preferences.d/postgresql
mkdir -p /etc/postgresql-common/createcluster.d
echo "create_main_cluster = false" >/etc/postgresql-common/createcluster.d/none.conf
apt-get update -qq
apt-get install -y -qq --no-install-recommends postgresql-19 libpq-dev >/dev/null
cd /tmp
apt-get download -qq postgresql-server-dev-19
dpkg-deb --fsys-tarfile postgresql-server-dev-19_*.deb | tar -x -C /'

if [ ! -e "$root/.done" ]; then
	echo "Making a Debian root with PostgreSQL 19 in $root, as root." >&2
	$sudo rm -rf --one-file-system "$root"
	$sudo mkdir -p "${root%/*}"
	$sudo touch "$root.splab-lock"
	# A mirror may serve a dated snapshot of unstable. Signatures are still checked.
	# shellcheck disable=SC2016 # the hook's shell expands these
	$sudo env INSTALL="$install" mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io \
		--aptopt='Acquire::Check-Valid-Until "false"' \
		--include=gcc,libc6-dev,libc6-dbg,make,binutils,linux-perf,procps,strace \
		--customize-hook='chroot "$1" sh -ec "$INSTALL"' sid "$root"
	$sudo touch "$root/.done"
fi

# shellcheck disable=SC2016 # the inner shell expands these
enter="sh -c 'exec $sudo env CI=\"\${CI:-}\" unshare --mount \"\$0\" enter \"\$PWD\" \"\$@\"' '$PWD/scripts/test-on-19.sh'"
go_test() { CGO_ENABLED=0 $GO test -count 1 -p 1 -timeout 30m -exec "$enter" "$@"; }
# The two take about as long, and one core each.
go_test -tags slow -run 'OnLocal$' ./lab ./lab/internal/measure/profiler &
slow=$!
failed=0
go_test ./lab/internal/measure/counter ./lab/internal/exttest ./lab/internal/measure/session ./lab/internal/measure/profiler || failed=1
wait "$slow" || failed=1
exit "$failed"
