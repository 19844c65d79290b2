package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"splab/lab/internal/fault"
)

// tryTools checks what this machine needs to build extensions and servers.
func tryTools(ctx context.Context) Section {
	sourceBuilds := Check{Name: "source builds", Detail: "git, make, bison, flex and perl run"}
	var missing []string
	for _, tool := range []string{"git", "make", "bison", "flex", "perl"} {
		if _, err := firstLine(ctx, tool, "--version"); err != nil {
			missing = append(missing, tool)
		}
	}
	if len(missing) > 0 {
		sourceBuilds = Check{
			sourceBuilds.Name, Gap, "--pg src:DIR needs " + strings.Join(missing, ", "), toolFix(missing...),
		}
	}
	return Section{Title: "this machine", Checks: []Check{tryCompiler(ctx), sourceBuilds}}
}

func tryCompiler(ctx context.Context) Check {
	version, err := firstLine(ctx, "cc", "--version")
	if err == nil {
		err = compile(ctx)
	}
	if err != nil {
		return Check{
			"C compiler", Gap, fmt.Sprintf("only containers can build the extension (%v)", err),
			toolFix("gcc", "libc6-dev", "make"),
		}
	}
	return Check{Name: "C compiler", Detail: version}
}

// compile builds a program that needs libc's headers, which gcc can lack.
func compile(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "splab-doctor-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cmd := exec.CommandContext(ctx, "cc", "-x", "c", "-o", filepath.Join(dir, "trial"), "-")
	cmd.Stdin = strings.NewReader("#include <stdio.h>\nint main(void) { return puts(\"\"); }\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		said, _, _ := strings.Cut(string(out), "\n")
		return fmt.Errorf("cc fails: %s", said)
	}
	return nil
}

func toolFix(packages ...string) string {
	names := strings.Join(packages, " ")
	switch {
	case runtime.GOOS == "darwin":
		return "xcode-select --install"
	case exec.Command("dnf").Err == nil:
		return "sudo dnf install " + strings.Replace(names, "libc6-dev", "glibc-devel", 1)
	}
	return fault.AptInstall(names)
}

// firstLine runs a program and returns the first line that it prints.
func firstLine(ctx context.Context, program string, args ...string) (string, error) {
	if _, err := exec.LookPath(program); err != nil {
		return "", fmt.Errorf("%s is not installed", program)
	}
	out, err := exec.CommandContext(ctx, program, args...).Output()
	if err != nil {
		return "", fmt.Errorf("%s does not run: %w", program, err)
	}
	line, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return line, nil
}
