package build

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

// extensionSpec is one parsed --extension argument, [NAME=]DIR[@REV].
type extensionSpec struct {
	label string // the NAME
	text  string // the rest
	revision
}

// parseExtension asks the file system where the directory begins and ends, since its name
// may have an = or an @.
func parseExtension(argument string) (extensionSpec, error) {
	spec := extensionSpec{text: argument}
	if m := namePrefix.FindStringSubmatch(argument); m != nil && longestPath(argument, "@", true) < 0 {
		spec.label = m[1]
		spec.text = m[2]
	}
	end := longestPath(spec.text, "@", true)
	if end < 0 {
		dir, _, _ := strings.Cut(spec.text, "@")
		return spec, fault.Inputf("there is no directory %q; give the one that has the extension's "+
			"Makefile, as in --extension . or --extension .@HEAD", dir)
	}
	var hasRev bool
	if spec.rev, hasRev = strings.CutPrefix(spec.text[end:], "@"); hasRev && spec.rev == "" {
		return spec, fault.Inputf("a revision must follow the @, as in %sHEAD", spec.text)
	}
	var err error
	spec.dir, err = filepath.Abs(withHome(spec.text[:end]))
	return spec, err
}

// pinnedExtension is an extension, and how the user named it.
type pinnedExtension struct {
	Extension
	spec extensionSpec
}

// PinExtensions reads what the --extension arguments name. An extension that is given several
// times makes that many revisions, and one that is given once is in all of them. There is always one.
func PinExtensions(ctx context.Context, arguments []string) ([]Revision, error) {
	var groups [][]pinnedExtension // each of one extension
	for _, argument := range arguments {
		p, err := pinExtension(ctx, argument)
		if err != nil {
			return nil, fault.Inputf("--extension %s: %w", argument, err)
		}
		same := slices.IndexFunc(groups, func(group []pinnedExtension) bool {
			return group[0].Name == p.Name || group[0].spec.dir == p.spec.dir
		})
		if same < 0 {
			groups = append(groups, []pinnedExtension{p})
		} else {
			groups[same] = append(groups[same], p)
		}
	}
	revisions := []Revision{{}}
	compared := slices.IndexFunc(groups, func(group []pinnedExtension) bool { return len(group) > 1 })
	if compared >= 0 {
		var err error
		if revisions, err = nameRevisions(groups[compared]); err != nil {
			return nil, err
		}
	}
	for _, group := range groups {
		if len(group) > 1 && len(group) != len(revisions) {
			return nil, fault.Inputf("%s is given %d times, and another extension %d; give each once, "+
				"or once for every revision", group[0].Name, len(group), len(revisions))
		}
		for i := range revisions {
			revisions[i].Extensions = append(revisions[i].Extensions, group[i%len(group)].Extension)
		}
	}
	return revisions, nil
}

// nameRevisions calls each by what tells it from the others.
func nameRevisions(group []pinnedExtension) ([]Revision, error) {
	isElsewhere := func(p pinnedExtension) bool { return p.spec.dir != group[0].spec.dir }
	oneDir := !slices.ContainsFunc(group, isElsewhere)
	var revisions []Revision
	for _, p := range group {
		usual := cmp.Or(p.spec.label, p.spec.rev, filepath.Base(p.spec.dir))
		if oneDir {
			usual = cmp.Or(p.spec.label, p.spec.rev, "working-tree")
		}
		name := usual
		for n := 2; slices.ContainsFunc(revisions, func(r Revision) bool { return r.Name == name }); n++ {
			if p.spec.label != "" {
				return nil, fault.Inputf("two revisions are named %s; give each its own NAME=", name)
			}
			name = usual + "-" + strconv.Itoa(n)
		}
		revisions = append(revisions, Revision{Name: name})
	}
	return revisions, nil
}

func pinExtension(ctx context.Context, argument string) (pinnedExtension, error) {
	spec, err := parseExtension(argument)
	if err != nil {
		return pinnedExtension{}, err
	}
	taken, err := readExtension(ctx, spec.revision)
	if err != nil {
		return pinnedExtension{}, err
	}
	name := extensionName(taken.tree, spec.dir)
	given := &record.Extension{
		Name: name, Spec: spec.text, Commit: taken.commit, Modified: taken.modified,
		SourceDigest: taken.tree.digest(taken.isSource),
	}
	e := Extension{Name: name, Given: given, sources: taken.tree, dir: ".", diff: taken.diff}
	return pinnedExtension{e, spec}, nil
}

var (
	namingVariable = regexp.MustCompile(`(?m)^(?:EXTENSION|MODULE_big|MODULES)[ \t]*[:?]?=[ \t]*([\w-]+)`)
	oddInName      = regexp.MustCompile(`[^\w-]+`)
)

// extensionName is only for telling extensions apart and for messages: make decides what is installed.
func extensionName(tree sourceTree, dir string) string {
	var nested string
	for _, name := range tree.names() {
		stem, isControl := strings.CutSuffix(strings.TrimSuffix(path.Base(name), ".in"), ".control")
		switch {
		case !isControl || strings.Contains(stem, "--"):
		case path.Dir(name) == ".":
			return oddInName.ReplaceAllString(stem, "_")
		case nested == "":
			nested = stem
		}
	}
	for _, name := range makefiles {
		if m := namingVariable.FindSubmatch(tree[name].data); m != nil {
			return string(m[1])
		}
	}
	return oddInName.ReplaceAllString(cmp.Or(nested, filepath.Base(dir)), "_")
}

// exists reports whether dir has a file of that name.
func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
