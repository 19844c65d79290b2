#!/bin/sh
# Makes the README's picture from a saved run's HTML report: the finding, the
# ladder, the stacked costs and the flame graph.
#
# Usage: scripts/screenshot.sh RUN [OUTPUT.png]
set -eu

if [ $# -lt 1 ] || [ ! -f "$1/run.json" ]; then
	echo "usage: $0 RUN [OUTPUT.png], where RUN is a directory with a run.json" >&2
	exit 2
fi
root=$(cd "$(dirname "$0")/.." && pwd)
run=$(cd "$1" && pwd)
output=${2:-$root/docs/report.png}
browser=$(command -v chromium || command -v chromium-browser || command -v google-chrome) || {
	echo "$0: needs Chromium; on Debian, apt install chromium" >&2
	exit 1
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Written afresh, so that the picture shows this checkout's page.
# Without animation frames, the flame graph grows by timers, which the virtual time below runs to their end.
go -C "$root" run ./cmd/splab report "$run" --format html |
	sed 's|^<head>$|&<script>requestAnimationFrame = undefined</script>|' >"$work/report.html"
cat >>"$work/report.html" <<'HTML'
<style>
nav, #theme, footer, #costs > :not(h2, .stacks), .stacks .readout, #flame-help,
section:not(#findings, #ladder, #sweep, #costs, #flames) { display: none }
section { margin-top: 2rem }
body { padding-bottom: 1.5rem }
</style>
<script>document.body.dataset.height = document.body.offsetHeight</script>
HTML

set -- --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
	--disable-component-update --disable-sync --hide-scrollbars --user-data-dir="$work/profile"
if [ "$(id -u)" = 0 ]; then
	set -- "$@" --no-sandbox # Chromium does not start as root otherwise
fi
height=$("$browser" "$@" --window-size=1200,800 --dump-dom "file://$work/report.html" 2>"$work/log" |
	sed -n 's/.*<body data-height="\([0-9]*\)".*/\1/p')
"$browser" "$@" --window-size="1200,${height:-1600}" --force-device-scale-factor=1.5 --virtual-time-budget=2000 \
	--screenshot="$work/report.png" "file://$work/report.html" >"$work/log" 2>&1 || true
if [ ! -s "$work/report.png" ]; then
	cat "$work/log" >&2
	exit 1
fi
mv "$work/report.png" "$output"
echo "wrote $output"
