#!/bin/sh
# Writes dist/splab-VERSION-OS-ARCH.tar.gz for Linux and macOS, and SHA256SUMS.
set -eu
cd "$(dirname "$0")/.."
GO=${GO:-go}
export CGO_ENABLED=0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# This machine's own build gives the version and the completions.
$GO build -trimpath -o "$work/splab" ./cmd/splab
version=$("$work/splab" --version | cut -d ' ' -f 3)
mkdir "$work/completions"
"$work/splab" completion bash >"$work/completions/splab.bash"
"$work/splab" completion zsh >"$work/completions/_splab"
"$work/splab" completion fish >"$work/completions/splab.fish"

# copy_licences NAME FROM TO fails if there are none.
copy_licences() {
	mkdir -p "$3/$1"
	find "$2/" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name PATENTS \) \
		-exec install -m 644 {} "$3/$1" \;
	[ -n "$(ls "$3/$1")" ] || { echo "$1 has no licence in $2" >&2; exit 1; }
}

mkdir "$work/dist"
for target in linux-amd64 linux-arm64 darwin-amd64 darwin-arm64; do
	export GOOS="${target%-*}" GOARCH="${target#*-}"
	name=splab-$version-$target
	top=$work/$name
	mkdir "$top"
	$GO build -trimpath -ldflags '-s -w' -o "$top/splab" ./cmd/splab
	cp -R LICENSE README.md CHANGELOG.md docs "$work/completions" "$top"

	copy_licences go "$($GO env GOROOT)" "$top/licenses"
	copy_licences d3-flame-graph lab/internal/present/doc/web/assets "$top/licenses"
	$GO list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/splab >"$work/modules"
	sort -u "$work/modules" | while read -r module dir; do
		copy_licences "$module" "$dir" "$top/licenses"
	done

	tar -czf "$work/dist/$name.tar.gz" -C "$work" "$name"
	echo "dist/$name.tar.gz"
done
(cd "$work/dist" && shasum -a 256 splab-* >SHA256SUMS)
mkdir -p dist
mv "$work"/dist/* dist
