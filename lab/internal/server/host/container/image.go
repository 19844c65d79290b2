package container

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
)

//go:embed image
var recipe embed.FS

const (
	// officialImage has its registry, which Docker assumes and Podman does not.
	officialImage = "docker.io/library/postgres"
	// repository names the derived images. Their tags are content hashes.
	repository = "splab-postgres"
	// imageLabel marks a derived image, and holds the name of its base.
	imageLabel = "splab.base"
	// networkVariable names the network for builds, where the engine's default
	// cannot reach the package sources.
	networkVariable = "SPLAB_BUILD_NETWORK"
)

// Image is a base image and the image that splab derives from it.
type Image struct {
	Base string
	Arch string // as Go names it
	Tag  string // of the derived image

	engineArch string // of the engine that Prepare asked
}

var (
	// officialTag matches such tags of the official image as 18, 17.6,
	// 18-bookworm and 19beta1.
	officialTag = regexp.MustCompile(`^\d+(\.\d+)*((beta|rc)\d+)?(-[a-z][a-z0-9.]*)?$`)
	reference   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/@-]*$`)
)

// BaseName turns what follows "docker:" into the name of an image.
func BaseName(target string) (string, error) {
	switch {
	case officialTag.MatchString(target):
		return officialImage + ":" + target, nil
	case reference.MatchString(target):
		return target, nil
	}
	return "", fault.Inputf("%q is not the name of an image; write docker:18 or docker:IMAGE", target)
}

// Find looks for base among the engine's images, and reports whether the
// derived image is there too. It downloads nothing. Tag is empty when base
// itself is missing.
func Find(ctx context.Context, base string) (img Image, built bool) {
	img.Base = base
	out, err := docker(ctx, "image", "inspect", "--format", "{{.Id}} {{.Architecture}}", base)
	if err != nil {
		return img, false
	}
	id, arch, _ := strings.Cut(out, " ")
	sum := sha256.Sum256(append(buildContext(), id...))
	img.Arch = arch
	img.Tag = fmt.Sprintf("%s:%x", repository, sum[:8])
	_, err = docker(ctx, "image", "inspect", "--format", "{{.Id}}", img.Tag)
	return img, err == nil
}

// Prepare readies the engine and the derived image for what follows "docker:".
func Prepare(ctx context.Context, target string, status func(string)) (Image, error) {
	base, err := BaseName(target)
	if err != nil {
		return Image{}, err
	}
	engine, err := Ping(ctx)
	if err != nil {
		return Image{}, err
	}
	_, _ = Reap(ctx) // another run's leftovers do not hinder this one
	img, err := Derive(ctx, base, status)
	img.engineArch = engine.Arch
	return img, err
}

// Derive pulls base unless the engine has it, and builds the derived image
// unless it has that.
func Derive(ctx context.Context, base string, status func(string)) (Image, error) {
	img, built := Find(ctx, base)
	if img.Tag == "" {
		status("pulling " + base)
		if _, err := docker(ctx, "pull", "--quiet", base); err != nil {
			return img, fmt.Errorf("cannot pull %s: %w", base, err)
		}
		img, built = Find(ctx, base)
		if img.Tag == "" {
			return img, fmt.Errorf("the engine pulled %s but cannot inspect it", base)
		}
	}
	if built {
		return img, nil
	}
	unlock, err := cache.Lock(ctx, "docker", "build")
	if err != nil {
		return img, err
	}
	defer unlock()
	if _, built := Find(ctx, base); built { // by the splab that held the lock
		return img, nil
	}
	if err := checkBase(ctx, base); err != nil {
		return img, err
	}
	return img, build(ctx, img, status)
}

const supported = "splab needs an image with PostgreSQL from Debian packages, as --pg docker:18 has"

// checkBase refuses an unsupported base before a build leaves layers behind.
func checkBase(ctx context.Context, base string) error {
	const script = `
		[ -e /etc/alpine-release ] && exec echo "is based on Alpine"
		command -v apt-get >/dev/null || exec echo "is not based on Debian or Ubuntu"
		ls /usr/lib/postgresql/*/bin/postgres >/dev/null 2>&1 ||
			exec echo "has no PostgreSQL under /usr/lib/postgresql"`
	problem, err := docker(ctx,
		append(runFlags(newName()), "--user", "0", "--entrypoint", "/bin/sh", base, "-c", script)...)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		// The fault may be the engine's, and then another kind of server will do.
		return fmt.Errorf("the engine cannot run /bin/sh in image %s; %s\n  %w", base, supported, err)
	case problem == "":
		return nil
	}
	return fault.Inputf("image %s %s; %s", base, problem, supported)
}

func build(ctx context.Context, img Image, status func(string)) error {
	doing := "preparing an image from " + img.Base + " (first use only)"
	status(doing)
	args := []string{
		"build", "--force-rm", "--tag", img.Tag, "--label", imageLabel + "=" + img.Base, "--build-arg",
		"POSTGRES_IMAGE=" + img.Base,
	}
	if network := os.Getenv(networkVariable); network != "" {
		args = append(args, "--network", network)
	}
	cmd := command(ctx, append(args, "-")...)
	cmd.Env = append(os.Environ(), "BUILDKIT_PROGRESS=plain")
	cmd.Stdin = bytes.NewReader(buildContext())
	r, w := io.Pipe()
	cmd.Stdout = w
	cmd.Stderr = w
	done := make(chan error, 1)
	go func() {
		done <- cmd.Run()
		_ = w.Close()
	}()
	failure := followBuild(r, func(step string) { status(doing + ": " + step) })
	err := <-done
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("cannot derive an image from %s: %s", img.Base, failure)
	}
	return nil
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// followBuild reads a build's output to its end, passing on install.sh's
// steps. It returns what to tell the user should the build have failed.
func followBuild(r io.Reader, step func(string)) string {
	const kept = 10
	cause := "the build failed"
	var tail []string
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadString('\n')
		line = strings.TrimSpace(colour.ReplaceAllString(line, ""))
		if _, text, ok := strings.Cut(line, "splab step: "); ok {
			step(text)
		} else if _, text, ok := strings.Cut(line, "splab error: "); ok {
			cause = text
		} else if line != "" {
			tail = append(tail[max(0, len(tail)-kept+1):], line)
		}
		if err != nil {
			return strings.Join(append([]string{cause}, tail...), "\n  ")
		}
	}
}

// buildContext returns the recipe as a tar archive, the same bytes every time.
func buildContext() []byte {
	// Neither reading embedded files nor writing to memory can fail.
	var archive bytes.Buffer
	files, _ := fs.Sub(recipe, "image")
	w := tar.NewWriter(&archive)
	entries, _ := fs.ReadDir(files, ".")
	for _, entry := range entries {
		data, _ := fs.ReadFile(files, entry.Name())
		_ = w.WriteHeader(&tar.Header{Name: entry.Name(), Mode: 0o644, Size: int64(len(data))})
		_, _ = w.Write(data)
	}
	_ = w.Close()
	return archive.Bytes()
}
