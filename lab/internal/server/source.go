package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
)

// sourceSpec is DIR[@REV][+FILE.patch]...
type sourceSpec struct {
	dir, rev string
	patches  []string
}

// buildSource builds DIR[@REV][+FILE.patch] and returns its bin folder. A build
// is known by the content of its files, however the user came to name them.
func buildSource(ctx context.Context, target string, opts Options) (string, error) {
	job, err := prepareSource(ctx, target, opts)
	if err != nil {
		return "", err
	}
	tree, tools, work := job.tree, job.tools, job.work
	key := cache.Key(tools.identity, tree.digest(func(string) bool { return true }))
	dir, err := cache.Entry(ctx, "source", key, func(dir string) error {
		w := &workshop{
			dir:   filepath.Join(work, cache.Key(tools.identity, tree.digest(shapesWholeBuild))),
			log:   filepath.Join(work, key+".log"),
			name:  "src:" + target,
			tools: tools,
			opts:  opts,
		}
		return w.build(ctx, tree, dir)
	})
	return filepath.Join(dir, "bin"), err
}

// CheckSources finds a missing revision, or a patch that does not apply, before
// minutes go into building the servers that come before it.
func CheckSources(ctx context.Context, specs []Spec) error {
	for i, spec := range specs {
		if i > 0 && spec.Kind == Source {
			if _, err := prepareSource(ctx, spec.Target, Options{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// sourceJob is a build that is ready to begin.
type sourceJob struct {
	tree  sourceTree
	tools buildTools
	work  string // the folder for workshops, logs and scratch files
}

func prepareSource(ctx context.Context, target string, opts Options) (job sourceJob, err error) {
	spec, err := parseSource(target)
	if err != nil {
		return job, fault.Inputf("--pg src:%s: %w", target, err)
	}
	if job.tools, err = findBuildTools(ctx); err != nil {
		return job, err
	}
	if job.work, err = cache.Folder("source", "work"); err != nil {
		return job, err
	}
	if unfitForMake.MatchString(job.work) {
		return job, fmt.Errorf("PostgreSQL's makefiles cannot work in %q; set SPLAB_CACHE to a folder with a plain name", job.work)
	}
	job.tree, err = spec.read(ctx, job.work, opts)
	return job, err
}

var unfitForMake = regexp.MustCompile(`[\s"'$:;#%&|()<>*?\\` + "`]")

// read returns the files to build. scratch is a folder for its own files.
func (s sourceSpec) read(ctx context.Context, scratch string, opts Options) (sourceTree, error) {
	var tree sourceTree
	var err error
	if s.rev != "" {
		tree, err = readRevision(ctx, s.dir, s.rev)
	} else {
		tree, err = readWorkingTree(ctx, s.dir, scratch)
	}
	if err != nil {
		return nil, err
	}
	if err := tree.check(); err != nil {
		return nil, fault.Inputf("%s %w", strings.TrimSuffix(s.dir+"@"+s.rev, "@"), err)
	}
	for _, patch := range s.patches {
		patched, err := applyPatch(ctx, tree, patch, scratch)
		if err != nil {
			return nil, err
		}
		if patched.equal(tree) {
			opts.warn(patch + " changes no file that goes into the server")
		}
		tree = patched
	}
	return tree, nil
}

// parseSource asks the file system where the parts end, since @ and + are also
// found in the names of folders, revisions and patches.
func parseSource(target string) (sourceSpec, error) {
	var spec sourceSpec
	end := longestPath(target, "@+", true)
	if end < 0 {
		return spec, fmt.Errorf("there is no folder %q; give the top of a PostgreSQL source tree", target[:strings.IndexAny(target+"@", "@+")])
	}
	dir, err := filepath.Abs(withHome(target[:end]))
	if err != nil {
		return spec, err
	}
	spec.dir = dir
	rest := target[end:]
	if after, ok := strings.CutPrefix(rest, "@"); ok {
		end = strings.IndexByte(after+"+", '+')
		if spec.rev, rest = after[:end], after[end:]; spec.rev == "" {
			return spec, fmt.Errorf("a revision must follow the @, as in src:%s@HEAD", spec.dir)
		}
	}
	for rest != "" {
		rest = rest[1:]
		if end = longestPath(rest, "+", false); end < 0 {
			return spec, fmt.Errorf("there is no patch file %q (its path starts from the current folder, not from the tree)", rest)
		}
		spec.patches, rest = append(spec.patches, withHome(rest[:end])), rest[end:]
	}
	return spec, nil
}

// longestPath returns the length of the longest start of text that names a
// folder, or else a file, and is followed by one of marks or by nothing; or -1.
func longestPath(text, marks string, folder bool) int {
	for end := len(text); end > 0; end = strings.LastIndexAny(text[:end], marks) {
		if info, err := os.Stat(withHome(text[:end])); err == nil && info.IsDir() == folder {
			return end
		}
	}
	return -1
}

// withHome expands the ~ that shells leave alone in the middle of a word.
func withHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}
