package lab

import (
	"go/build"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// stages are the directories of internal, in the order of the flow. A package may import
// the helpers, its own stage and earlier ones. docs/architecture.md explains them.
var (
	helpers = []string{"cache", "fault", "machine", "process", "progress", "secret", "shell", "textfile"}
	stages  = []string{"record", "input", "server", "measure", "analysis", "present", "driver"}
	// testOnly may import anything, and only tests may import them.
	testOnly = []string{"exttest", "labtest"}
)

const internal = "splab/lab/internal/"

// impure are the parts of the standard library that reach outside the process, or by chance.
var impure = []string{"os", "net", "syscall", "math/rand", "crypto/rand"}

// objection says why one package may not import another, or is empty.
func objection(from, to string) string {
	if strings.HasPrefix(from, "splab/cmd/") && strings.HasPrefix(to, "splab/") && to != "splab/lab" &&
		to != "splab/lab/options" {
		return "the command imports only lab and its options"
	}
	own, isInternal := strings.CutPrefix(from, internal)
	other, toInternal := strings.CutPrefix(to, internal)
	ownStage, _, _ := strings.Cut(own, "/")
	otherStage, _, _ := strings.Cut(other, "/")
	switch {
	case slices.Contains(testOnly, ownStage):
		return ""
	case toInternal && slices.Contains(testOnly, otherStage):
		return "that is for tests"
	case !isInternal:
		return ""
	case !slices.Contains(stages, ownStage) && !slices.Contains(helpers, ownStage):
		return "it is neither a stage nor a helper"
	case own == "record" && strings.HasPrefix(to, "splab/"):
		return "the data model imports nothing from splab"
	case ownStage == "analysis" && (isImpure(to) || otherStage == "server" || otherStage == "measure"):
		return "analysis is pure"
	case !toInternal || slices.Contains(helpers, otherStage):
		return ""
	case other == "analysis/stats" && ownStage == "present":
		return "present estimates nothing"
	case other == "analysis/stats" && ownStage == "measure", other == "record":
		return ""
	case slices.Index(stages, otherStage) > slices.Index(stages, ownStage):
		return "that is a later stage"
	}
	return ""
}

func isImpure(imported string) bool {
	return slices.ContainsFunc(impure, func(p string) bool {
		return imported == p || strings.HasPrefix(imported, p+"/")
	})
}

func TestImportsFollowTheFlow(t *testing.T) {
	seen := 0
	for _, top := range []string{"cmd", "lab"} {
		err := filepath.WalkDir(filepath.Join("..", top),
			func(dir string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.IsDir() {
					return err
				}
				// With every system's files. A directory without Go files has no imports.
				context := build.Default
				context.UseAllFiles = true
				pkg, _ := context.ImportDir(dir, 0)
				from := path.Join("splab/lab", dir)
				for _, to := range pkg.Imports {
					seen++
					if why := objection(from, to); why != "" {
						t.Errorf("%s must not import %s: %s", from, to, why)
					}
				}
				return nil
			})
		if err != nil {
			t.Fatal(err)
		}
	}
	if seen == 0 {
		t.Error("no import was found")
	}
}

func TestTheImportRulesObject(t *testing.T) {
	for _, pair := range [][2]string{
		{internal + "input/experiment", internal + "server/build"},
		{internal + "measure/session", internal + "analysis"},
		{internal + "analysis/attribute", internal + "present/doc"},
		{internal + "analysis", "os/exec"},
		{internal + "present/lesson", internal + "analysis/stats"},
		{internal + "record", internal + "fault"},
		{internal + "cache", internal + "server/host"},
		{internal + "misc", "fmt"},
		{"splab/cmd/splab", "splab/extension"},
	} {
		if objection(pair[0], pair[1]) == "" {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}
