#!/bin/sh
# Formatting, linters, the type check on every target system, and the C with warnings as errors.
set -eu
cd "$(dirname "$0")/.."
GO=${GO:-go}

# tool PACKAGE VERSION prints the path of a Go program, which it installs if need be.
tool() {
	name=${1##*/}
	prefix=$PWD/bin/$name-$2
	if [ ! -x "$prefix/bin/$name" ]; then
		echo "Installing $name $2 into bin/." >&2
		# conda-forge's build takes seconds, and building it takes minutes.
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$name=$2" >/dev/null 2>&1 ||
			GOBIN=$prefix/bin $GO install "$1@v$2"
	fi
	echo "$prefix/bin/$name"
}
golangci_lint=$(tool github.com/golangci/golangci-lint/v2/cmd/golangci-lint 2.12.2)
actionlint=$(tool github.com/rhysd/actionlint/cmd/actionlint 1.7.7)

unformatted=$("$($GO env GOROOT)/bin/gofmt" -l cmd extension internal lab)
[ -z "$unformatted" ] || { echo "Run gofmt -w on: $unformatted" >&2; exit 1; }
$GO build ./...
$GO vet -tags slow ./...
# With -trimpath, `make dist` finds these in Go's cache.
GOOS=darwin GOARCH=arm64 $GO build -trimpath ./...
GOOS=linux GOARCH=arm64 $GO build -trimpath ./...
# The linter caches findings by content but saves them with absolute paths. In a shared cache, one
# checkout gets another's findings, and looks for their nolint comments in files that may be gone.
GOLANGCI_LINT_CACHE=$PWD/bin/golangci-lint-cache "$golangci_lint" run

# shellcheck disable=SC2016 # the backquotes are Markdown's
sed -n '/^```yaml$/,/^```$/{/^```/!p;}' docs/patches.md | "$actionlint" -stdin-filename docs/patches.md -

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R extension "$work"
for module in extension extension/probe extension/guard extension/template; do
	make -s -C "$work/$module" clean >/dev/null
	make -s -j2 -C "$work/$module" with_llvm=no COPT=-Werror
done
find lab -name '*.c' -not -path '*/testdata/*' -exec cc -O2 -Wall -Wextra -Werror -c -o "$work/out.o" {} +
echo "lint passed"
