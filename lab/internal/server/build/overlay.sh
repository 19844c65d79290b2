# Makes a server that has more extensions than its installation, which is only read.
# $1 is the bin directory, $2 a new directory, and the rest have the extensions' lib and share.
# It prints the three directories of the installation that the new one has within it.
#
# PostgreSQL finds its other directories from where its program really is. So that is copied,
# with links to the rest around it in the same shape.
set -e
bin=$("$1/pg_config" --bindir) lib=$("$1/pg_config" --pkglibdir) share=$("$1/pg_config" --sharedir)
root=$2
shift 2

# open DIR makes a directory of the overlay a real one, with links to what it showed before.
open() {
	[ -L "$1" ] || return 0
	target=$(readlink "$1")
	rm "$1"
	mkdir "$1"
	set -- "$1" "$target"/*
	[ -e "$2" ] || [ -L "$2" ] || return 0
	dir=$1
	shift
	ln -s "$@" "$dir"
}

# show DIR gives the overlay that directory of the installation, opened.
show() {
	[ -d "$1" ] || return 0
	above=$1
	set -- "$1"
	while above=$(dirname "$above") && [ "$above" != / ]; do set -- "$above" "$@"; done
	for step; do
		open "$root$step"
	done
	if [ ! -e "$root$step" ]; then
		mkdir -p "$(dirname "$root$step")"
		ln -s "$step" "$root$step"
		open "$root$step"
	fi
}

# lay FROM TO puts links to the files under FROM over those under TO.
lay() (
	for entry in "$1"/*; do
		over=$2/${entry##*/}
		if [ -d "$entry" ]; then
			open "$over"
			mkdir -p "$over"
			lay "$entry" "$over"
		elif [ -e "$entry" ]; then
			ln -sf "$entry" "$over"
		fi
	done
)

show "$bin"
rm "$root$bin/postgres"
cp "$bin/postgres" "$root$bin"
show "${bin%/*}/lib" # where a program's rpath leads
show "$lib"
show "$share"
open "$root$share/extension"
open "$root$lib/bitcode"

for extension; do
	# An installed version would lend its scripts to CREATE EXTENSION, and its code to the JIT.
	for control in "$extension"/share/extension/*.control; do
		rm -f "$root$share/extension/$(basename "$control" .control)--"*
	done
	for module in "$extension"/lib/*.so; do
		rm -f "$root$lib/bitcode/$(basename "$module" .so).index.bc"
	done
done
for extension; do
	lay "$extension/lib" "$root$lib"
	lay "$extension/share" "$root$share"
done
printf '%s\n' "$bin" "$lib" "$share"
