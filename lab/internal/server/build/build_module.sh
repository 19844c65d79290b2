# Unpacks an extension's sources from standard input, builds it with PGXS, and packs the outcome.
# $1 is the server's bin directory, $2 a new directory, $3 the Makefile's place among the
# sources, $4 what stands for $2 in the log and in debug information, and $5 a command that
# prints the checksums of the files that its input lists.
set -e
export SPLAB_BIN="$1" SPLAB_WORK="$2" SPLAB_PREFIX= SPLAB_INSTALLING= COPYFILE_DISABLE=1
work=$2 module=$3 alias=$4 checksums=$5
mkdir "$work" "$work/src" "$work/bin"
cd "$work"
tar -xf - -C src

# Flags go into a copy of PGXS. On make's command line they would silence the Makefile's own.
pgxs=$("$SPLAB_BIN/pg_config" --pgxs)
cp -RL "${pgxs%/src/makefiles/pgxs.mk}" pgxs
chmod -R u+w pgxs
global=$work/pgxs/src/Makefile.global
assign() {
	sed "s|^$1[[:space:]]*=.*|$1 = $2|" "$global" >"$global.new"
	mv "$global.new" "$global"
}

# PGXS repeats the server's own compiler and flags. That fails when the compiler
# is not here (conda) or the paths have spaces, so then cc gets PostgreSQL's
# usual flags and the installation is reached through a link.
prefix=$(dirname "$("$SPLAB_BIN/pg_config" --bindir)")
cc=$("$SPLAB_BIN/pg_config" --cc)
case "$prefix$SPLAB_BIN" in *[!A-Za-z0-9/._+@-]*) cc=false ;; esac
if $cc --version >/dev/null 2>&1; then
	# Meson keeps the optimisation level out of pg_config, and has no configure line.
	case "$("$SPLAB_BIN/pg_config" --configure): $("$SPLAB_BIN/pg_config" --cflags)" in
	:*" -O"*) ;;
	:*) printf '%s += -O2\n' CFLAGS CXXFLAGS >>"$global" ;;
	esac
else
	SPLAB_PREFIX=$prefix
	ln -s "$prefix" prefix
	# Some conda builds' headers want an xlocale.h, which glibc no longer has.
	mkdir compat
	echo '#include <locale.h>' >compat/xlocale.h
	assign CC cc
	assign CXX c++
	assign CFLAGS '-O2 -fPIC -fno-strict-aliasing -fwrapv'
	assign CXXFLAGS '-O2 -fPIC -fno-strict-aliasing -fwrapv'
	assign CPPFLAGS "-D_GNU_SOURCE -I$work/prefix/include -idirafter $work/compat"
	assign LDFLAGS '$(LDFLAGS_INTERNAL)'
	echo 'rpath =' >>"$global"
fi
printf "%s += -g2 -MD -ffile-prefix-map=$work=$alias\n" CFLAGS CXXFLAGS >>"$global"

# The server's builder may have had these somewhere else.
for tool in AR=ar AWK=awk BISON=bison FLEX=flex PERL=perl PYTHON=python3 MKDIR_P='mkdir -p' install_bin=install; do
	program=$(sed -n "s/^${tool%=*}[[:space:]]*=[[:space:]]*\([^[:space:]]*\).*/\1/p" "$global")
	command -v "$program" >/dev/null 2>&1 || assign "${tool%=*}" "${tool#*=}"
done

# pg_config leads to directories of the build's own. So a rule that forgets DESTDIR does not reach
# the installation, and a path that goes into the code is where the extension's files will be.
mkdir -p "stage$work" stage/unused install/lib install/share/extension
ln -s "$work/install" "stage$work/install"
# Builds read these from there.
cp "$("$SPLAB_BIN/pg_config" --sharedir)/errcodes.txt" install/share 2>/dev/null || true
cp "$("$SPLAB_BIN/pg_config" --pkglibdir)"/libpgcommon*.a "$("$SPLAB_BIN/pg_config" --pkglibdir)"/libpgport*.a \
	install/lib 2>/dev/null || true
ln -s "$work/pgxs" install/lib/pgxs
cat >bin/pg_config <<'END'
#!/bin/sh
for option; do
	case $option$SPLAB_INSTALLING in
	--pgxs*) value=$SPLAB_WORK/pgxs/src/makefiles/pgxs.mk ;;
	--pkglibdir*) value=$SPLAB_WORK/install/lib ;;
	--sharedir*) value=$SPLAB_WORK/install/share ;;
	--*diryes | --includedir-serveryes) value=$SPLAB_WORK/stage/unused ;;
	*)
		value=$("$SPLAB_BIN/pg_config" "$option") || exit
		case $value in "${SPLAB_PREFIX:-none}"*) value=$SPLAB_WORK/prefix${value#"$SPLAB_PREFIX"} ;; esac
		;;
	esac
	printf '%s\n' "$value"
done
END
chmod +x bin/pg_config

# Makefiles find the server in each of these ways.
export PATH="$work/bin:$PATH"
set -- PG_CONFIG="$work/bin/pg_config" PGXS="$(pg_config --pgxs)" USE_PGXS=1 with_llvm=no
# On macOS the server remembers its builder's SDK, which this machine may not have.
if sdk=$(xcrun --show-sdk-path 2>/dev/null); then
	set -- "$@" PG_SYSROOT="$sdk"
fi

cd "src/$module"
# What an earlier build generated is for another server, or from other sources.
make "$@" clean >/dev/null 2>&1 || true
# A second try, one job at a time, gets past missing dependencies, and has its errors in order.
if ! make -j4 "$@" all >"$work/parallel.log" 2>&1 && ! make "$@" all >"$work/serial.log" 2>&1; then
	cat "$work/serial.log"
	exit 1
fi

# From here on, no directory that pg_config names is the installation's. An install that compiles
# something still finds the headers and libraries.
echo "override CPPFLAGS += -I$(pg_config --includedir-server) -I$(pg_config --includedir)" >>"$global"
echo "override LDFLAGS += -L$(pg_config --libdir)" >>"$global"
echo '$(shell mkdir -p $(includedir_server))' >>"$global"
SPLAB_INSTALLING=yes
make "$@" DESTDIR="$work/stage" install

cd "$work"
# The cache knows nothing of the headers and archives from elsewhere that went into the build.
{
	find src \( -name '*.d' -o -name '*.Po' \) -type f -exec cat {} + | tr -s ' :' '\n\n'
	cat ./*.log | tr -s ' ' '\n' | grep '\.[ao]$'
} | grep '^/' | grep -v "^$work/" | sort -u >outside.txt
sh -c "$checksums" <outside.txt >outside-sums.txt
cat ./*.log | sed "s|$work|$alias|g" >make.txt
rm -rf ./*.log bin pgxs stage install/lib/pgxs
if grep -rqF "$work/install" install; then printf %s "$work" >bound.txt; fi
tar -cf "$work.tar" .
rm -rf "$work"
