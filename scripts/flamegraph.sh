#!/bin/sh
# Rebuilds the flame graph library that HTML reports embed, with the licences of
# everything in it. Needs npm. Run it only to change the version below.
set -eu

version=5.0.0
assets=$(cd "$(dirname "$0")/../lab/internal/present/doc/web/assets" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

npm install --silent --no-audit --no-fund --prefix . "d3-flame-graph@$version" esbuild
cat >entry.js <<'JS'
export { default as flamegraph } from "d3-flame-graph";
export { select } from "d3-selection";
JS
# The library recognises its own nodes by their class's name, so names must survive.
npx esbuild entry.js --bundle --minify --keep-names --global-name=d3 --loader:.css=empty \
	--log-level=warning --outfile="$assets/d3-flame-graph.min.js"

for package in node_modules/d3-* node_modules/internmap; do
	node -p "const p = require('./$package/package.json'); '== ' + p.name + ' ' + p.version + ' ==\n'"
	cat "$package/LICENSE"
	echo
done >"$assets/d3-flame-graph.LICENSE"
