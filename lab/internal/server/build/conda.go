package build

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/process"
)

// InstallMicromamba is the command that micromamba's manual gives.
const InstallMicromamba = `"${SHELL}" <(curl -L micro.mamba.pm/install.sh)`

// CondaTool returns the program that installs conda packages.
func CondaTool() (string, error) {
	for _, name := range []string{
		"micromamba", "mamba", "conda", os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE"),
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", &fault.Fixable{
		Cause:   "none of micromamba, mamba and conda is on PATH",
		Lead:    "install micromamba with its makers' script",
		Command: InstallMicromamba,
	}
}

// HasConda reports whether conda-forge's build of that version is in the cache.
func HasConda(version string) bool { return cache.Has("conda", version) }

// installConda returns the bin directory of conda-forge's build of that version.
func installConda(ctx context.Context, version string, status Status) (string, error) {
	dir, err := cache.Entry(ctx, "conda", version, func(dir string) error {
		tool, err := CondaTool()
		if err != nil {
			return err
		}
		status("installing PostgreSQL " + version + " from conda-forge")
		cmd := process.Command(ctx, tool, "create", "--yes", "--quiet", "--prefix", filepath.Join(dir, "env"),
			"--override-channels", "--channel", "conda-forge", "postgresql="+version)
		// These keep the tool out of the user's own environments and their list.
		root, err := cache.WorkDir("conda", "root")
		if err != nil {
			return err
		}
		cmd.Env = append(os.Environ(), "MAMBA_ROOT_PREFIX="+root,
			"CONDA_PKGS_DIRS="+filepath.Join(root, "pkgs"),
			"CONDA_REGISTER_ENVS=false", "MAMBA_REGISTER_ENVS=false")
		unlock, err := cache.Lock(ctx, "conda", "root") // all versions share the downloads
		if err != nil {
			return err
		}
		defer unlock()
		if _, err := process.Combined(ctx, cmd); err != nil {
			return fmt.Errorf("cannot install PostgreSQL %s from conda-forge; check the network, "+
				"and the versions on offer with `%s search -c conda-forge postgresql`: %w", version,
				filepath.Base(tool), err)
		}
		return nil
	})
	return filepath.Join(dir, "env", "bin"), err
}
