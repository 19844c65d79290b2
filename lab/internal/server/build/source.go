package build

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

// source is all the inputs of a source build.
type source struct {
	tree    sourceTree // with the patches applied; once it is built, only its code
	tools   buildTools
	workDir string // for build directories, logs and scratch files
	prefix  string // once it is built
	digest  string // of the whole tree, with the patches applied
	diff    []byte // from the commit to a modified working tree, before the patches
}

var unfitForMake = regexp.MustCompile(`[\s"'$:;#%&|()<>*?\\` + "`]")

func (b *Build) pinSource(ctx context.Context, taken snapshots) error {
	spec, err := parseSource(b.Target)
	if err != nil {
		return fault.Inputf("--pg src:%s: %w", b.Target, err)
	}
	tools, err := findBuildTools(ctx)
	if err != nil {
		return err
	}
	workDir, err := cache.WorkDir(sourceKind, workKey)
	if err != nil {
		return err
	}
	if unfitForMake.MatchString(workDir) {
		return fmt.Errorf("PostgreSQL's makefiles cannot work in %q; set SPLAB_CACHE to a directory with "+
			"a plain name",
			workDir)
	}
	base, err := taken.of(ctx, spec.revision, workDir)
	if err != nil {
		return err
	}
	b.Commit = base.commit
	b.Modified = base.modified
	b.source = &source{tree: base.tree, tools: tools, workDir: workDir, diff: base.diff}
	var unused []string
	if base.modified {
		unused = aheadOfConfigure(nil, taken.ofRevision[revision{spec.dir, "HEAD"}].tree, base.tree)
	}
	for _, file := range spec.patches {
		before := b.source.tree
		if err := b.addPatch(ctx, file); err != nil {
			return err
		}
		unused = aheadOfConfigure(unused, before, b.source.tree)
	}
	b.source.digest = b.source.tree.digest(everyFile)
	if unused != nil {
		b.Diagnostics = append(b.Diagnostics, record.Diagnostic{
			Code: record.IdlePatch,
			Text: fmt.Sprintf("%s changes %s but not configure, and splab does not run autoconf, "+
				"so that change is not in the server", b.Name, record.Some(unused, ", ")),
			Fix: "run autoconf, and include the new configure in the change",
		})
	}
	return nil
}

// aheadOfConfigure lists the inputs of autoconf that have changed since configure last did.
// It takes the list for the tree before a change, and gives the list for the tree after it.
func aheadOfConfigure(inputs []string, before, after sourceTree) []string {
	if before["configure"].sum != after["configure"].sum {
		return nil
	}
	for _, name := range slices.Concat(before.names(), after.names()) {
		isInput := name == "configure.ac" || name == "configure.in" ||
			path.Dir(name) == "config" && path.Ext(name) == ".m4"
		if isInput && before[name].sum != after[name].sum && !slices.Contains(inputs, name) {
			inputs = append(inputs, name)
		}
	}
	return inputs
}

func (b *Build) addPatch(ctx context.Context, file string) error {
	text, err := readPatch(file)
	if err != nil {
		return fault.Inputf("%s: %w", file, err)
	}
	patch := Patch{File: file, Text: text}
	patched, err := applyPatch(ctx, b.source.tree, patch, b.source.workDir)
	if err != nil {
		return err
	}
	if patched.equal(b.source.tree) {
		b.Diagnostics = append(b.Diagnostics, record.Diagnostic{
			Code: record.IdlePatch,
			Text: file + " changes no file that goes into the server",
		})
	}
	b.source.tree = patched
	b.Patches = append(b.Patches, patch)
	return nil
}

func (s *source) install(ctx context.Context, name string, status Status) (Installation, error) {
	if s.prefix == "" {
		prefix, err := s.compile(ctx, name, status)
		if err != nil {
			return Installation{}, err
		}
		cache.Touch(prefix)
		s.tree = maps.Clone(s.tree) // another build may begin from the same snapshot
		s.prefix = prefix
		maps.DeleteFunc(s.tree, func(name string, _ sourceFile) bool { return !isCode(name) })
	}
	installed := Installation{Bin: filepath.Join(s.prefix, "bin")}
	if runtime.GOOS == "darwin" {
		// There a program names its libpq by the path in the build directory, which
		// later builds replace. This has each copy load its own.
		installed.Env = []string{"DYLD_LIBRARY_PATH=" + filepath.Join(s.prefix, "lib")}
	}
	return installed, nil
}

func (s *source) key() string { return cache.Key(kitDir, s.tools.identity, s.digest) }

// SourceKey changes with the files and the tools of a source build. It is empty for the other kinds.
func (b *Build) SourceKey() string {
	if b.source == nil {
		return ""
	}
	return b.source.key()
}

// compile returns the installation's prefix. A build is known by the content of its
// files, however the user came to name them.
func (s *source) compile(ctx context.Context, name string, status Status) (string, error) {
	key := s.key()
	return cache.Entry(ctx, sourceKind, key, func(prefix string) error {
		d := &buildDir{
			dir:    filepath.Join(s.workDir, cache.Key(s.tools.identity, s.tree.digest(shapesWholeBuild))),
			log:    filepath.Join(s.workDir, key+".log"),
			name:   name,
			tools:  s.tools,
			status: status,
		}
		return d.build(ctx, s.tree, prefix)
	})
}

// isCode keeps what a profile's lines may be in, of a tree of some hundred megabytes.
func isCode(name string) bool {
	return slices.Contains([]string{".c", ".h", ".y", ".l", ".cpp"}, path.Ext(name))
}

// file takes the path that a file had in the build directory. One that make generated has no text.
func (s *source) file(name string) (record.SourceFile, bool) {
	inWorkDir, ok := strings.CutPrefix(name, s.workDir+"/")
	_, within, inTree := strings.Cut(inWorkDir, "/tree/")
	return record.SourceFile{Name: within, Text: s.tree[within].data}, ok && inTree
}
