#!/bin/sh
# Runs splab as the owner of the mounted directory, so that saved runs are theirs.
# Docker Desktop and rootless engines show that owner as root, and map the
# files back themselves.
set -eu
[ ! -s /usr/local/share/splab/warnings ] || sed 's/^/warning: /' /usr/local/share/splab/warnings >&2
uid=$(stat -c %u .)
gid=$(stat -c %g .)
if [ "$(id -u)" != 0 ] || [ "$uid" = 0 ]; then
	exec splab "$@"
fi
# initdb refuses a user who has no name.
getent passwd "$uid" >/dev/null || echo "splab:x:$uid:$gid::/tmp:/bin/sh" >>/etc/passwd
HOME=/tmp exec setpriv --reuid "$uid" --regid "$gid" --clear-groups splab "$@"
