package server

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
)

// sourceJob is a source build with all its inputs read, so that nothing which
// happens later to the tree, its branches or the patches can change it.
type sourceJob struct {
	snapshot
	patches []Patch
	tools   buildTools
	work    string // the directory for workshops, logs and scratch files
	bin     string // once it is built
}

// Patch is a patch as it was applied.
type Patch struct {
	File string // as the user named it
	Text []byte
}

// Patches returns those of a source that PinSources has read.
func (s Spec) Patches() []Patch {
	if s.source == nil {
		return nil
	}
	return s.source.patches
}

// PinSources reads the revision, working tree and patches of each source in
// specs that has not been read. Call it before any server is started: a build
// takes minutes, in which the user may commit, edit or switch branches.
func PinSources(ctx context.Context, specs []Spec, opts Options) error {
	taken := snapshots{}
	for i, spec := range specs {
		if spec.Kind != Source || spec.source != nil {
			continue
		}
		opts.status("reading " + spec.Name)
		job, err := pinSource(ctx, spec.Target, taken, opts)
		if err != nil {
			return err
		}
		specs[i].source = job
	}
	return nil
}

var unfitForMake = regexp.MustCompile(`[\s"'$:;#%&|()<>*?\\` + "`]")

func pinSource(ctx context.Context, target string, taken snapshots, opts Options) (*sourceJob, error) {
	spec, err := parseSource(target)
	if err != nil {
		return nil, fault.Inputf("--pg src:%s: %w", target, err)
	}
	job := &sourceJob{}
	if job.tools, err = findBuildTools(ctx); err != nil {
		return nil, err
	}
	if job.work, err = cache.WorkDir("source", "work"); err != nil {
		return nil, err
	}
	if unfitForMake.MatchString(job.work) {
		return nil, fmt.Errorf("PostgreSQL's makefiles cannot work in %q; set SPLAB_CACHE to a directory with a plain name", job.work)
	}
	if job.snapshot, err = taken.of(ctx, spec.revision, job.work); err != nil {
		return nil, err
	}
	for _, file := range spec.patches {
		text, err := readPatch(file)
		if err != nil {
			return nil, fault.Inputf("%s: %w", file, err)
		}
		patch := Patch{file, text}
		patched, err := applyPatch(ctx, job.tree, patch, job.work)
		if err != nil {
			return nil, err
		}
		if patched.equal(job.tree) {
			opts.warn(file + " changes no file that goes into the server")
		}
		job.tree = patched
		job.patches = append(job.patches, patch)
	}
	return job, nil
}

// build returns the bin directory. A build is known by the content of its files,
// however the user came to name them.
func (j *sourceJob) build(ctx context.Context, name string, opts Options) (string, error) {
	if j.bin != "" {
		return j.bin, nil
	}
	key := cache.Key(j.tools.identity, j.tree.digest(func(string) bool { return true }))
	dir, err := cache.Entry(ctx, "source", key, func(dir string) error {
		w := &workshop{
			dir:   filepath.Join(j.work, cache.Key(j.tools.identity, j.tree.digest(shapesWholeBuild))),
			log:   filepath.Join(j.work, key+".log"),
			name:  name,
			tools: j.tools,
			opts:  opts,
		}
		return w.build(ctx, j.tree, dir)
	})
	if err != nil {
		return "", err
	}
	j.bin = filepath.Join(dir, "bin")
	j.tree = nil // some hundred megabytes
	return j.bin, nil
}
