package build

import (
	"bytes"
	"context"
	_ "embed" // for the script
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/process"
	"splab/lab/internal/server/host"
	"splab/lab/internal/shell"
)

//go:embed overlay.sh
var overlayScript string

// Overlay is an installation as it would be with the user's extensions in it. It lies in the
// host's own directory, and goes with that.
type Overlay struct {
	// Postgres is the program to run. Lib and Share are where it must look for extensions.
	Postgres, Lib, Share string
	// InstalledLib and InstalledShare are the same two directories of the installation itself.
	InstalledLib, InstalledShare string

	host       host.Host
	extensions []*Compiled
	layouts    []int // those of the extensions that Link has made
}

// NewOverlay lays extensions over the toolchain's installation.
func (t *Toolchain) NewOverlay(ctx context.Context, extensions []*Compiled) (*Overlay, error) {
	if err := checkApart(extensions); err != nil {
		return nil, err
	}
	o := &Overlay{host: t.host, extensions: extensions}
	root := path.Join(t.host.PlainDir(), "overlay")
	args := []string{"-c", overlayScript, "sh", t.bin, root}
	for _, e := range extensions {
		untar := t.host.Command(ctx, "sh", "-c", `mkdir "$0" && tar -xf - -C "$0"`, e.buildDir(o.host))
		untar.Stdin = bytes.NewReader(e.archive)
		if _, err := process.Combined(ctx, untar); err != nil {
			return nil, fmt.Errorf("cannot unpack %s: %w", e.Name, err)
		}
		args = append(args, path.Join(e.buildDir(o.host), installedDir))
	}
	printed, err := process.Output(ctx, t.host.Command(ctx, "sh", args...))
	dirs := strings.Split(strings.TrimSuffix(string(printed), "\n"), "\n")
	if err != nil || len(dirs) != 3 {
		return nil, fmt.Errorf("cannot put the extensions beside a copy of %s: %w", t.bin, err)
	}
	o.Postgres = path.Join(root, dirs[0], "postgres")
	o.Lib = path.Join(root, dirs[1])
	o.Share = path.Join(root, dirs[2])
	o.InstalledLib, o.InstalledShare = dirs[1], dirs[2]
	return o, o.redirect(ctx, root, dirs)
}

// redirect is for conda's programs, which cannot be moved. conda writes their directories over
// a longer placeholder, whose length the compiler has built into the code that would find them
// elsewhere. So the copy gets the overlay's directories in the same way.
func (o *Overlay) redirect(ctx context.Context, root string, dirs []string) error {
	program, err := o.host.ReadFile(ctx, o.Postgres)
	if err != nil {
		return err
	}
	room := strings.Repeat("\x00", len(root))
	for _, dir := range dirs {
		padded := []byte(dir + room + "\x00")
		if !bytes.Contains(program, padded) {
			return nil
		}
		program = bytes.ReplaceAll(program, padded, []byte(root+dir+"\x00"))
	}
	// macOS runs a changed program only once it is signed again.
	const replace = `cat >"$0" && if command -v codesign >/dev/null; then codesign -f -s - "$0"; fi`
	cmd := o.host.Command(ctx, "sh", "-c", replace, o.Postgres)
	cmd.Stdin = bytes.NewReader(program)
	_, err = process.Combined(ctx, cmd)
	return err
}

// checkApart refuses extensions of which one would hide the other.
func checkApart(extensions []*Compiled) error {
	owners := map[string]*Compiled{}
	for _, e := range extensions {
		for _, name := range e.files.names() {
			if other := owners[name]; other != nil && isInstalled(name) {
				return fault.Inputf("--extension %s and %s both install %s; to compare them, "+
					"give them control files of one name", other.Given.Spec, e.Given.Spec, path.Base(name))
			}
			owners[name] = e
		}
	}
	return nil
}

func (o *Overlay) layoutDir(layout int) string {
	return path.Join(o.host.PlainDir(), "layouts", strconv.Itoa(layout))
}

// Link makes those layouts of the extensions' modules. It is one script, as each command
// in a container takes longer to start than to link.
func (o *Overlay) Link(ctx context.Context, layouts []int) error {
	script := []string{"set -e"}
	run := func(words ...string) { script = append(script, shell.Join(words...)) }
	padding := func(layout int) string { return path.Join(o.layoutDir(layout), paddingFile) }
	for _, layout := range layouts {
		run("mkdir", "-p", o.layoutDir(layout))
		script = append(script, fmt.Sprintf("cat >%s <<'END'\n%sEND", padding(layout), paddingFor(layout)))
	}
	for _, e := range o.extensions {
		links, err := e.links()
		if err != nil {
			return err
		}
		for _, l := range links {
			run("cd", path.Join(e.buildDir(o.host), l.Dir))
			for _, layout := range layouts {
				words := l.rearranged(layout, padding(layout), path.Join(o.layoutDir(layout), l.Installed))
				for i, word := range words {
					words[i] = strings.ReplaceAll(word, e.buildAlias(), e.buildDir(o.host))
				}
				run(words...)
			}
		}
	}
	cmd := o.host.Command(ctx, "sh")
	cmd.Stdin = strings.NewReader(strings.Join(script, "\n") + "\n")
	if _, err := process.Combined(ctx, cmd); err != nil {
		return fmt.Errorf("linking the extension failed: %w", err)
	}
	o.layouts = append(o.layouts, layouts...)
	return nil
}

// chooseScript takes the overlay's program and lib, a program to copy or nothing, and
// directories of modules, of which the later win.
const chooseScript = `set -e
postgres=$1 lib=$2
[ -z "$3" ] || { rm "$postgres"; cp "$3" "$postgres"; }
shift 3
for dir; do
	for suffix in so dylib; do
		set -- "$dir"/*."$suffix"
		[ ! -e "$1" ] || ln -sf "$@" "$lib"
	done
done`

// Choose has the next start run a layout. server is the directory of a source build
// in that layout, or is empty to leave the server as it is.
func (o *Overlay) Choose(ctx context.Context, layout int, server string) error {
	args := []string{"-c", chooseScript, "sh", o.Postgres, o.Lib, ""}
	if server != "" {
		args[len(args)-1] = path.Join(server, "bin", "postgres")
		args = append(args, path.Join(server, "lib"))
	}
	for _, e := range o.extensions {
		args = append(args, path.Join(e.buildDir(o.host), installedLib))
	}
	if slices.Contains(o.layouts, layout) {
		args = append(args, o.layoutDir(layout))
	}
	if _, err := process.Combined(ctx, o.host.Command(ctx, "sh", args...)); err != nil {
		return fmt.Errorf("cannot change to link layout %d: %w", layout, err)
	}
	return nil
}
