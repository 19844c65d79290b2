//go:build !darwin

package host

import (
	"context"
	"os/exec"
)

// localFileSystem names the type of dir's file system, or is empty. statfs(2)
// gives only a number, which ext2, ext3 and ext4 share.
func localFileSystem(ctx context.Context, dir string) string {
	return ReadFileSystem(exec.CommandContext(ctx, "df", FileSystemFlag, "--", dir))
}
