#!/bin/sh
# Installs the Debian or Ubuntu packages that a make target lacks.
# Usage: install.sh run|lint|test|slow|bench
set -eu
target=$1

case $target in
test | slow | bench)
	command -v micromamba >/dev/null ||
		echo "micromamba is not on PATH, so tests on other PostgreSQL versions will skip; 'splab doctor' says how to get it." >&2
	;;
esac

if ! command -v apt-get >/dev/null; then
	echo "This is not Debian or Ubuntu, so nothing is installed; 'bin/splab doctor' says what is missing." >&2
	exit 0
fi

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

updated=
update() {
	[ -z "$updated" ] || return 0
	echo "Updating the list of packages, with apt-get." >&2
	as_root apt-get update -qq || echo "Some lists could not be updated; going on with what there is." >&2
	updated=yes
}

# missing prints those of the packages that are not installed.
missing() {
	for package; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || printf '%s ' "$package"
	done
}

offered() {
	apt-cache policy "$1" 2>/dev/null | grep -q 'Candidate: [0-9]'
}

# The newest installed server, else the distribution's own.
major=$(for server in /usr/lib/postgresql/*/bin/postgres; do
	[ ! -x "$server" ] || echo "$server" | cut -d / -f 5
done | sort -n | tail -n 1)
if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
	echo "There is no sudo, so nothing is installed; 'bin/splab doctor' says what is missing." >&2
	exit 0
fi
case $target in
test | slow)
	if [ "$(id -u)" != 0 ]; then
		echo "A few tests mount a small disk or use perf. They run through sudo, and skip if it is refused." >&2
		sudo -n true 2>/dev/null || sudo -v || true
	fi
	;;
esac
export LC_ALL=C
if [ -z "$major" ]; then
	update
	major=$(apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
	[ -n "$major" ] || { echo "apt offers no postgresql package; check its sources." >&2; exit 1; }
fi

needed="gcc libc6-dev make postgresql-$major postgresql-server-dev-$major"
# Without one of these a variant or a test is skipped, or another sampler is used.
perf=linux-perf
if grep -qs '^ID=ubuntu' /etc/os-release; then perf=linux-tools-$(uname -r); fi
wanted="postgresql-$major-pllua $perf"
case $target in
lint) wanted= ;;
test | slow | bench)
	needed="$needed binutils bison flex git patch procps strace"
	wanted="$wanted postgresql-plpython3-$major postgresql-plperl-$major postgresql-pltcl-$major libc6-dbg"
	# Ubuntu's chromium package is a stub for a snap.
	if [ "$perf" = linux-perf ]; then wanted="$wanted chromium chromium-sandbox fonts-dejavu-core"; fi
	;;
esac
case $target in
slow) needed="$needed dpkg-dev bzip2 ca-certificates mmdebstrap" ;;
bench) needed="$needed hyperfine ca-certificates mmdebstrap" ;;
esac

# shellcheck disable=SC2086 # the lists are meant to be split
packages=$(missing $needed) optional=$(missing $wanted)
[ -n "$packages$optional" ] || exit 0
echo "Missing, and to be installed if apt offers them: $packages$optional" >&2
update
for package in $optional; do
	if offered "$package"; then packages="$packages $package"; else echo "apt does not offer $package; going on without it." >&2; fi
done
[ -n "$packages" ] || exit 0

# A server package would make and start a cluster of its own, which splab has no use for.
no_cluster=/etc/postgresql-common/createcluster.d/splab.conf
as_root mkdir -p "${no_cluster%/*}"
trap 'as_root rm -f "$no_cluster"' EXIT
trap 'exit 130' INT TERM
echo 'create_main_cluster = false' | as_root tee "$no_cluster" >/dev/null
echo "Installing, which can take a few minutes." >&2
# shellcheck disable=SC2086
log=$(as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages 2>&1) ||
	{ echo "$log" >&2; exit 1; }
