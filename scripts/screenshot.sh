#!/bin/sh
# Makes the README's picture from the top of a saved run's HTML report.
#
# Usage: scripts/screenshot.sh RUN [OUTPUT.png [HEIGHT]]
set -eu

if [ $# -lt 1 ] || [ ! -f "$1/run.json" ]; then
	echo "usage: $0 RUN [OUTPUT.png [HEIGHT]], where RUN is a folder with a run.json" >&2
	exit 2
fi
root=$(cd "$(dirname "$0")/.." && pwd)
run=$(cd "$1" && pwd)
output=${2:-$root/docs/report.png}
height=${3:-1500}
browser=$(command -v chromium || command -v chromium-browser || command -v google-chrome) || {
	echo "$0: needs Chromium; on Debian, apt install chromium" >&2
	exit 1
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Written afresh, so that the picture shows this checkout's page.
go -C "$root" run ./cmd/splab report "$run" --format html >"$work/report.html"

set -- --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
	--disable-component-update --disable-sync --hide-scrollbars --user-data-dir="$work/profile"
if [ "$(id -u)" = 0 ]; then
	set -- "$@" --no-sandbox # Chromium does not start as root otherwise
fi
"$browser" "$@" --window-size="1200,$height" --force-device-scale-factor=1.5 --virtual-time-budget=2000 \
	--screenshot="$work/report.png" "file://$work/report.html" >"$work/log" 2>&1 || true
if [ ! -s "$work/report.png" ]; then
	cat "$work/log" >&2
	exit 1
fi
mv "$work/report.png" "$output"
echo "wrote $output"
