package host

import (
	"context"

	"golang.org/x/sys/unix"
)

// localFileSystem names the type of dir's file system, or is empty.
func localFileSystem(_ context.Context, dir string) string {
	var info unix.Statfs_t
	if unix.Statfs(dir, &info) != nil {
		return ""
	}
	return unix.ByteSliceToString(info.Fstypename[:])
}
