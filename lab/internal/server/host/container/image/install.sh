#!/bin/sh
# Adds what splab needs to an image that has PostgreSQL from Debian packages:
# a compiler and the server's headers, and where they can be had, more
# languages, perf and debug symbols. The server itself is never upgraded.
#
# Lines that start with "splab step:" and "splab error:" are read by splab.
set -eu
export DEBIAN_FRONTEND=noninteractive
state=/usr/local/share/splab

step() { echo "splab step: $*"; }
fail() { echo "splab error: $*"; exit 1; }
apt_install() { apt-get install -y -q --no-install-recommends -o Dpkg::Use-Pty=0 "$@"; }

command -v apt-get >/dev/null || fail "the image is not based on Debian or Ubuntu"
major=${PG_MAJOR:-}
[ -x "/usr/lib/postgresql/$major/bin/postgres" ] ||
	major=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | cut -d/ -f5 | sort -V | tail -n 1)
version=$(dpkg-query -W -f '${Version}' "postgresql-$major") ||
	fail "the image's PostgreSQL was not installed from a package named postgresql-MAJOR"
apt-mark hold "postgresql-$major"

mkdir -p "$state"
ln -sfn "/usr/lib/postgresql/$major/bin" "$state/bin"
: >"$state/warnings"

step "installing a compiler"
# One dead source among several is no reason to stop: what matters fails below.
apt-get update -q || true
apt_install gcc libc6-dev make ||
	fail "apt could not install gcc and make; check that containers can reach the image's apt sources"

# The PostgreSQL project's source drops old minor versions, but its archive has
# them all, under the same key. That is at a name like the source's, over HTTPS.
add_archive() {
	archive=$(cat /etc/apt/sources.list /etc/apt/sources.list.d/*.list 2>/dev/null |
		sed -nE '/^deb /{s#https?://apt\.#https://apt-archive.#; s#-pgdg .*#-pgdg-archive main#p}')
	[ -n "$archive" ] || return 1
	step "looking in the archive of older versions"
	apt_install ca-certificates || return 1
	echo "$archive" >/etc/apt/sources.list.d/splab-archive.list
	apt-get update -q || true
}

download_headers() { (cd "$download" && apt-get download -q "postgresql-server-dev-$major=$version"); }

# The package would bring clang and LLVM with it, for bitcode that splab does
# not build, so it is only unpacked.
if [ ! -e "/usr/include/postgresql/$major/server/postgres.h" ]; then
	step "fetching the headers of PostgreSQL $version"
	download=$(mktemp -d)
	chmod 777 "$download" # apt downloads as an unprivileged user
	download_headers || { add_archive && download_headers; } ||
		fail "the image's apt sources do not offer postgresql-server-dev-$major $version, and other headers could misdescribe this server; pull a newer image, or use one that has the headers"
	dpkg-deb --extract "$download"/*.deb /
	rm -r "$download"
fi

# optional PACKAGE CONSEQUENCE
optional() {
	step "installing ${1%%=*}"
	apt_install "$1" || echo "${1%%=*} could not be installed, so $2" >>"$state/warnings"
}
optional "postgresql-$major-dbgsym=$version" "the names of the server's static functions are inferred"
optional libc6-dbg "the names of libc's internal functions are inferred"
optional "postgresql-plperl-$major=$version" "PL/Perl is missing"
optional "postgresql-plpython3-$major=$version" "PL/Python is missing"
optional "postgresql-pltcl-$major=$version" "PL/Tcl is missing"
optional "postgresql-$major-pllua" "PL/Lua is missing"
optional linux-perf "--profile perf will not work"

apt-get clean
rm -rf /var/lib/apt/lists/*
