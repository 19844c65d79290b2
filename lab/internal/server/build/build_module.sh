# Unpacks the modules' sources from standard input, and builds one with PGXS.
# $1 is the server's bin directory, $2 a new directory, and $3 the module's place in it.
set -e
export SPLAB_BIN="$1" SPLAB_PREFIX="$(dirname "$("$1/pg_config" --bindir)")" SPLAB_LINK="$2/prefix"
work=$2 module=$3
mkdir "$work"
cd "$work"
tar -xf -

# PGXS repeats the server's own compiler and flags. That fails when the compiler
# is not here (conda) or the paths have spaces, so then cc gets PostgreSQL's
# usual flags and the installation is reached through a link.
cc=$("$SPLAB_BIN/pg_config" --cc)
case "$SPLAB_PREFIX$SPLAB_BIN" in *[!A-Za-z0-9/._+@-]*) cc=false ;; esac
if $cc --version >/dev/null 2>&1; then
	set -- PG_CONFIG="$SPLAB_BIN/pg_config"
	# Meson keeps the optimisation level out of pg_config, and has no configure line.
	case "$("$SPLAB_BIN/pg_config" --configure): $("$SPLAB_BIN/pg_config" --cflags)" in
	:*" -O"*) ;;
	:*) set -- "$@" PG_CFLAGS='-O2 -g' ;;
	esac
else
	ln -s "$SPLAB_PREFIX" prefix
	# Some conda builds' headers want an xlocale.h, which glibc no longer has.
	mkdir compat
	echo '#include <locale.h>' >compat/xlocale.h
	cat >pg_config <<'END'
#!/bin/sh
value=$("$SPLAB_BIN/pg_config" "$@") || exit
case $value in "$SPLAB_PREFIX"*) value=$SPLAB_LINK${value#"$SPLAB_PREFIX"} ;; esac
printf '%s\n' "$value"
END
	chmod +x pg_config
	set -- PG_CONFIG="$work/pg_config" CC=cc LDFLAGS= rpath= \
		CFLAGS='-O2 -g -fPIC -fno-strict-aliasing -fwrapv' \
		CPPFLAGS="-D_GNU_SOURCE -I$work/prefix/include -idirafter $work/compat"
fi

# On macOS the server remembers its builder's SDK, which this machine may not have.
if sdk=$(xcrun --show-sdk-path 2>/dev/null); then
	set -- "$@" PG_SYSROOT="$sdk"
fi

cd "$module"
make -s -j4 with_llvm=no "$@"
for library in *.dylib; do
	if [ -f "$library" ]; then cp "$library" "${library%.dylib}.so"; fi
done
